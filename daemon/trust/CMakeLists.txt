add_library(daemon_trust STATIC authorized_keys.cc device_key.cc)
target_link_libraries(daemon_trust PUBLIC link_keys PRIVATE spdlog::spdlog)
