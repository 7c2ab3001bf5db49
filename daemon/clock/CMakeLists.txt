add_library(daemon_clock STATIC piecewise_clock.cc timebase.cc)
target_link_libraries(daemon_clock PUBLIC base)
