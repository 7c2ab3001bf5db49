#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/sources/source.h"
#include "daemon/sources/tracefs/trace_record.h"

namespace tegraprof {

// What each core is doing besides running a thread, and so on whose behalf it wakes one.
class CpuContexts {
 public:
  struct Syncpoint {
    uint32_t id;
    uint32_t value;
  };

  // Only interrupts of a thread for which `is_followed` holds are reported.
  CpuContexts(EventSink& sink, std::function<bool(const TraceRecord&)> is_followed)
      : sink_(sink), is_followed_(std::move(is_followed)) {}

  std::vector<TraceHandler> Handlers();
  void NoteLoss(RawTime until) { lost_until_ = std::max(lost_until_, until); }
  // The core has gone on to other work.
  void LeaveContext(Core core) { Of(core).reading.reset(); }

  // Of a record that was made in an interrupt.
  std::string_view InterruptName(const TraceRecord& record);
  // The syncpoint that the driver has just read, if it is that code which wakes a thread.
  std::optional<Syncpoint> SyncpointBehind(const TraceRecord& waking);

 private:
  struct Handler {
    std::string name;
    RawTime since;
    uint32_t number;
  };
  struct Reading {
    Syncpoint syncpoint;
    RawTime time;
    Tid tid;
    bool in_interrupt;
  };
  struct Context {
    std::optional<Handler> hard;
    std::optional<Handler> soft;
    std::optional<Reading> reading;
  };

  Context& Of(Core core);
  void End(const TraceRecord& record, std::optional<Handler>& handler, std::string_view kind);

  EventSink& sink_;
  const std::function<bool(const TraceRecord&)> is_followed_;
  std::vector<Context> cores_;
  RawTime lost_until_;
};

std::string CoreName(Core core);

}  // namespace tegraprof
