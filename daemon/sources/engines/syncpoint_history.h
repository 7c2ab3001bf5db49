#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "daemon/sources/tracefs/job_events.h"

namespace tegraprof {

// The latest values seen on each syncpoint, which tell when a fence was passed.
class SyncpointHistory {
 public:
  void Note(uint32_t syncpoint, uint32_t value, RawTime time);

  // The first remembered moment at which the fence had been reached.
  std::optional<RawTime> ReachedAt(const Fence& fence) const;

 private:
  struct Observation {
    uint32_t value;
    RawTime time;
  };

  std::unordered_map<uint64_t, std::deque<Observation>> observations_;
};

}  // namespace tegraprof
