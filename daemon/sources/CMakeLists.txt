add_library(daemon_sources INTERFACE)
target_link_libraries(daemon_sources INTERFACE daemon_board daemon_clock)

add_library(source_tracefs STATIC
  tracefs/job_events.cc tracefs/kernel_tasks.cc tracefs/kernel_trace.cc tracefs/trace_formats.cc
  tracefs/trace_instance.cc)
target_link_libraries(source_tracefs PUBLIC daemon_sources PRIVATE PkgConfig::traceevent)

add_library(source_pva STATIC
  pva/load_poller.cc pva/pva_devices.cc pva/pva_source.cc pva/r36_task_decoder.cc pva/vpu_stats.cc)
target_link_libraries(source_pva PUBLIC source_tracefs)

add_library(source_engines STATIC
  engines/dla_decoder.cc engines/engines_source.cc engines/host1x_decoder.cc
  engines/syncpoint_history.cc)
target_link_libraries(source_engines PUBLIC source_tracefs)

add_library(source_probes STATIC
  probes/cuda_decoder.cc probes/cuda_state.cc probes/nvtx_decoder.cc probes/pool_reader.cc probes/probe_hub.cc
  probes/probe_sources.cc probes/probed_process.cc probes/process_names.cc)
target_link_libraries(source_probes PUBLIC daemon_sources PRIVATE spdlog::spdlog)
