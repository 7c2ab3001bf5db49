# The GPU check's judge, built here so that tests can try it with no GPU. The CUDA program needs
# nvcc, and only scripts/gpu-check builds it.

find_package(SQLite3 REQUIRED)

add_executable(gpu-checker gpu_checker.cc)
target_link_libraries(gpu-checker PRIVATE SQLite::SQLite3)
set_target_properties(gpu-checker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/standins)
