add_library(tegraprof-probe MODULE
  cuda_tracer.cc cupti_library.cc cupti_records.cc daemon_link.cc definitions.cc fatal_signals.cc nvtx_injection.cc
  probe.cc thread_writer.cc)
set_target_properties(tegraprof-probe PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/tegraprof
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(tegraprof-probe PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# nodelete: the probe's thread and handlers outlive a dlclose of whatever loaded it.
target_link_options(tegraprof-probe PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete
  LINKER:--gc-sections)
if(NOT TEGRAPROF_SANITIZE)
  # The application may bring an older libstdc++, as conda environments do.
  target_link_options(tegraprof-probe PRIVATE -static-libstdc++ LINKER:--no-undefined)
endif()

install(TARGETS tegraprof-probe LIBRARY DESTINATION lib/tegraprof)
