#pragma once

#include "daemon/sources/engines/syncpoint_history.h"
#include "daemon/sources/tracefs/kernel_trace.h"

namespace tegraprof {

// Jobs on DLA, VIC, NVENC, NVDEC, OFA and NVJPG.
class EnginesSource final : public Source {
 public:
  explicit EnginesSource(TraceSettings settings) : settings_(std::move(settings)) {}

  std::string_view name() const override { return "engines"; }
  SourceState State() override;
  void Start(EventSink& sink) override;
  void Stop() override { run_.reset(); }
  void Poll() override;
  void DescribeUnfinished(EventSink& sink) override;
  RawTime CompleteUntil() const override;

 private:
  struct Run {
    explicit Run(const BoardRoot& root) : tasks(root) {}

    KernelTasks tasks;
    SyncpointHistory syncpoints;
    SourceState state;
    std::vector<std::unique_ptr<TraceDecoder>> decoders;
    std::optional<KernelTrace> trace;
  };

  // Finds which drivers can be decoded, and changes nothing.
  std::unique_ptr<Run> Plan(EventSink& sink) const;

  const TraceSettings settings_;
  std::unique_ptr<Run> run_;
};

}  // namespace tegraprof
