# Test-only stand-ins for NVIDIA's driver, CUPTI and NVTX, and programs that use them.

option(TEGRAPROF_REAL_NVTX "Build test programs with NVIDIA's NVTX header where installed" ON)

add_library(standin_nvtx INTERFACE)
target_link_libraries(standin_nvtx INTERFACE ${CMAKE_DL_LIBS})
if(TEGRAPROF_REAL_NVTX AND NOT CMAKE_CROSSCOMPILING)
  find_path(TEGRAPROF_NVTX_INCLUDE nvtx3/nvToolsExt.h
    HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
endif()
if(TEGRAPROF_REAL_NVTX AND TEGRAPROF_NVTX_INCLUDE)
  target_include_directories(standin_nvtx SYSTEM INTERFACE ${TEGRAPROF_NVTX_INCLUDE})
else()
  target_include_directories(standin_nvtx INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/nvtx)
endif()
