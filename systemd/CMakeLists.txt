configure_file(tegraprofd.service.in tegraprofd.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tegraprofd.service DESTINATION lib/systemd/system)
install(FILES tegraprof.sysusers DESTINATION lib/sysusers.d RENAME tegraprof.conf)

# An installed configuration is the user's, so it is never replaced.
install(CODE "
  if(NOT EXISTS \"\$ENV{DESTDIR}${config_dir}/tegraprofd.conf\")
    file(INSTALL \"${PROJECT_SOURCE_DIR}/config/tegraprofd.conf\" DESTINATION \"${config_dir}\")
  endif()")
