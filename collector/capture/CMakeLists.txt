add_executable(tegraprof-collect
  capture_options.cc child_process.cc connect.cc live_status.cc main.cc output_folder.cc
  private_daemon.cc recording.cc)
target_link_libraries(tegraprof-collect PRIVATE base_command_line collector_export proto)
install(TARGETS tegraprof-collect RUNTIME DESTINATION bin)
