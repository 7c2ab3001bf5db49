#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "base/files.h"
#include "daemon/sources/tracefs/trace_record.h"

namespace tegraprof {

struct EventLayout {
  uint16_t id = 0;
  TraceField thread;
  std::vector<TraceField> fields;
};

// The kernel has no such event, or it lacks a field.
class UnknownEvent : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Looks the handler's fields up in the event's format file, under tracefs's `events` folder.
EventLayout ReadEventLayout(const fs::path& events, const TraceHandler& handler);

}  // namespace tegraprof
