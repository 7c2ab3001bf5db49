#include "daemon/sources/sched/sched_source.h"

#include "base/pid_namespace.h"
#include "base/processes.h"
#include "daemon/sources/sched/thread_states.h"

namespace tegraprof {

SourceState SchedSource::Examine() const {
  const BoardRoot& root = settings_.root;
  if (const auto problem = TracefsProblem(root)) return *problem;
  if (const uint64_t ours = PidNamespace(root / "proc/self");
      ours != 0 && ours != kFirstPidNamespace) {
    return {state::kDenied, "the daemon is in a PID namespace, whose ids are not the kernel's",
            "start its container with --pid=host"};
  }
  KernelTasks tasks(root);
  NoEvents none;
  ThreadStates decoder(tasks, none, true);
  if (const auto problem = DecoderProblem(root, decoder)) {
    return {state::kAbsent, *problem, "needs a kernel with CONFIG_FTRACE and CONFIG_EVENT_TRACING"};
  }
  const std::string threads = focus_.is_system_wide() ? "all threads" : "the command's threads";
  if (!HasTraceSystem(root, "raw_syscalls")) {
    return {state::kDegraded, threads + ", but the kernel has no system call events",
            "needs a kernel with CONFIG_FTRACE"};
  }
  return {state::kWorking, threads + ", their wake-ups, interrupts and long system calls"};
}

void SchedSource::Start(EventSink& sink) {
  run_ = std::make_unique<Run>(settings_.root, Examine());
  if (!run_->state.delivers()) return;
  auto owned = std::make_unique<ThreadStates>(run_->tasks, sink, focus_.is_system_wide());
  ThreadStates& states = *owned;
  std::vector<std::unique_ptr<TraceDecoder>> decoders;
  decoders.push_back(std::move(owned));
  run_->trace.emplace(settings_, name(), run_->tasks, std::move(decoders), sink, focus_);
  states.Begin(ListProcesses(settings_.root, focus_));
}

void SchedSource::Poll() {
  if (run_->trace) run_->trace->Poll();
}

void SchedSource::DescribeUnfinished(EventSink& sink) {
  if (run_->trace) run_->trace->DescribeUnfinished(sink);
}

RawTime SchedSource::CompleteUntil() const {
  return run_->trace ? run_->trace->CompleteUntil() : RawTime::max();
}

}  // namespace tegraprof
