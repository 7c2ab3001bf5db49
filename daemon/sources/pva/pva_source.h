#pragma once

#include <list>

#include "daemon/sources/pva/load_poller.h"
#include "daemon/sources/tracefs/kernel_trace.h"

namespace tegraprof {

struct PvaSettings {
  uint32_t profiling_level;
  Nanos load_period;
};

// The load of each VPU, and each task with its phases.
class PvaSource final : public Source {
 public:
  PvaSource(TraceSettings trace, PvaSettings settings)
      : trace_settings_(std::move(trace)), settings_(settings) {}

  std::string_view name() const override { return "pva"; }
  SourceState State() override;
  void Start(EventSink& sink) override;
  void Stop() override { run_.reset(); }
  void Poll() override;
  void DescribeUnfinished(EventSink& sink) override;
  RawTime CompleteUntil() const override;

 private:
  struct Pva {
    LoadDecoder loads;
    std::unique_ptr<LoadPoller> poller;  // Before the switches, so that it stops after them.
    std::unique_ptr<PvaSwitches> switches;
  };

  struct Run {
    Run(const BoardRoot& root, EventSink& events) : sink(events), tasks(root) {}

    EventSink& sink;
    KernelTasks tasks;
    SourceState state;
    SourceState trouble;  // Stands in for the state for a while.
    RawTime trouble_until;
    std::vector<PvaDevice> devices;
    std::vector<std::unique_ptr<TraceDecoder>> decoders;
    std::optional<KernelTrace> trace;
    std::list<Pva> pvas;
    RawTime switches_checked_at = RawClock::Now();
  };

  // Finds what can be recorded, and changes nothing.
  std::unique_ptr<Run> Plan(EventSink& sink) const;
  void CheckSwitches();
  void NoteTrouble(SourceState trouble);

  const TraceSettings trace_settings_;
  const PvaSettings settings_;
  std::unique_ptr<Run> run_;
};

}  // namespace tegraprof
