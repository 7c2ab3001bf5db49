foreach(part board clock config sources stream trust server ctl probe)
  add_subdirectory(${part})
endforeach()

add_executable(tegraprofd main.cc)
target_link_libraries(tegraprofd PRIVATE
  base_command_line daemon_config daemon_server source_engines source_probes source_pva spdlog::spdlog)
install(TARGETS tegraprofd RUNTIME DESTINATION bin)
