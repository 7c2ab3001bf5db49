#pragma once

#include "daemon/sources/tracefs/kernel_trace.h"

namespace tegraprof {

// Threads on cores, wake-ups, interrupts and long system calls.
class SchedSource final : public Source {
 public:
  SchedSource(TraceSettings settings, const Focus& focus)
      : settings_(std::move(settings)), focus_(focus) {}

  std::string_view name() const override { return "sched"; }
  SourceState State() override { return run_ ? run_->state : Examine(); }
  void Start(EventSink& sink) override;
  void Stop() override { run_.reset(); }
  void Poll() override;
  void DescribeUnfinished(EventSink& sink) override;
  RawTime CompleteUntil() const override;

 private:
  struct Run {
    Run(const BoardRoot& root, SourceState found) : tasks(root), state(std::move(found)) {}

    KernelTasks tasks;
    SourceState state;
    std::optional<KernelTrace> trace;
  };

  SourceState Examine() const;

  const TraceSettings settings_;
  const Focus focus_;
  std::unique_ptr<Run> run_;
};

}  // namespace tegraprof
