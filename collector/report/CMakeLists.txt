add_executable(tegraprof-report main.cc)
target_link_libraries(tegraprof-report PRIVATE base_command_line collector_export)
install(TARGETS tegraprof-report RUNTIME DESTINATION bin)
