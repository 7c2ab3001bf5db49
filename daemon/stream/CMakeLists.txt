add_library(daemon_stream STATIC delivery.cc recorder.cc source_stream.cc spool.cc)
target_link_libraries(daemon_stream PUBLIC daemon_sources proto PRIVATE spdlog::spdlog)
