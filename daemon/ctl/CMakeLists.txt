add_executable(tegraprofctl main.cc run.cc status.cc)
target_link_libraries(tegraprofctl PRIVATE base_command_line proto)
install(TARGETS tegraprofctl RUNTIME DESTINATION bin)
