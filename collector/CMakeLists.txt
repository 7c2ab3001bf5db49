add_subdirectory(analysis)
add_subdirectory(export)
add_subdirectory(report)
add_subdirectory(capture)
