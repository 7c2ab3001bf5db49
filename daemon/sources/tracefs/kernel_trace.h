#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "daemon/board/board_root.h"
#include "daemon/clock/timebase.h"
#include "daemon/sources/focus.h"
#include "daemon/sources/source.h"
#include "daemon/sources/tracefs/kernel_tasks.h"
#include "daemon/sources/tracefs/trace_formats.h"
#include "daemon/sources/tracefs/trace_instance.h"

namespace tegraprof {

struct TraceSettings {
  BoardRoot root;
  UndoJournal& journal;
  const CounterConverter& clock;
  uint64_t bytes_per_cpu;
};

// What is wrong with tracefs itself, if anything.
std::optional<SourceState> TracefsProblem(const BoardRoot& root);

// Why `decoder` cannot read this kernel's events, if it cannot.
std::optional<std::string> DecoderProblem(const BoardRoot& root, TraceDecoder& decoder);

bool HasTraceSystem(const BoardRoot& root, std::string_view system);

// Feeds one source's decoders from an instance of its own, in time order across CPUs. With an
// instance each, one source's flood costs the others nothing.
class KernelTrace {
 public:
  KernelTrace(const TraceSettings& settings, std::string_view source, KernelTasks& tasks,
              std::vector<std::unique_ptr<TraceDecoder>> decoders, EventSink& sink,
              const Focus& focus = {});

  void Poll();
  void DescribeUnfinished(EventSink& sink);
  RawTime CompleteUntil() const;

 private:
  struct Subscription {
    EventLayout layout;
    TraceHandler handler;
  };
  struct HeldRecord {
    RawTime time;
    Core core;
    uint32_t offset;  // In held_bytes_.
    uint32_t size;
  };

  void Subscribe(const fs::path& events, TraceHandler handler);
  void Follow(const BoardRoot& root, const Focus& focus);
  bool Read(TraceInstance& instance);
  void Dispatch(const HeldRecord& record) const;

  EventSink& sink_;
  std::vector<std::unique_ptr<TraceDecoder>> decoders_;
  TraceInstance instance_;
  std::optional<TraceInstance> board_wide_;  // If instance_ follows only some threads.
  std::unordered_map<uint16_t, std::vector<Subscription>> subscriptions_;
  std::vector<HeldRecord> held_;
  std::string held_bytes_;
  RawTime handled_until_ = RawClock::Now();
};

}  // namespace tegraprof
