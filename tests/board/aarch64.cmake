# Cross-compiles for the virtual board. BOARD_IMAGE is the folder that `board image` made.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES BOARD_IMAGE)

set(CMAKE_C_COMPILER "${BOARD_IMAGE}/tools/usr/bin/aarch64-linux-gnu-gcc-12")
set(CMAKE_CXX_COMPILER "${BOARD_IMAGE}/tools/usr/bin/aarch64-linux-gnu-g++-12")
set(Protobuf_PROTOC_EXECUTABLE "${BOARD_IMAGE}/tools/usr/bin/protoc" CACHE FILEPATH "")

set(CMAKE_SYSROOT "${BOARD_IMAGE}/sysroot")
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
# For the libraries that linked libraries need in turn.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")

set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR}
  "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")

find_program(BOARD_CCACHE ccache)
if(BOARD_CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER "${BOARD_CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER "${BOARD_CCACHE}")
endif()
