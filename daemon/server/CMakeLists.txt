add_library(daemon_server STATIC conversation.cc server.cc service_manager.cc)
target_link_libraries(daemon_server
  PUBLIC daemon_stream PRIVATE Boost::boost PkgConfig::systemd spdlog::spdlog)
