add_executable(tegraprofctl daemon_client.cc keys.cc main.cc probe_environment.cc run.cc status.cc supervise.cc)
target_link_libraries(tegraprofctl PRIVATE base_command_line proto)
install(TARGETS tegraprofctl RUNTIME DESTINATION bin)
