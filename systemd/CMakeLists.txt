install(FILES tegraprof.sysusers DESTINATION lib/sysusers.d RENAME tegraprof.conf)

# The rest depends on the prefix, which `cmake --install --prefix` may change.
install(CODE "set(source_dir [==[${PROJECT_SOURCE_DIR}]==])
  set(binary_dir [==[${CMAKE_CURRENT_BINARY_DIR}]==])")
install(SCRIPT install.cmake)
