#pragma once

#include "collector/analysis/timeline_event.h"

namespace tegraprof {

// The event at one end of a link.
struct LinkEnd {
  EventId id{};
  RawTime start;
  RawTime end;
  bool has_ended = false;
};

}  // namespace tegraprof
