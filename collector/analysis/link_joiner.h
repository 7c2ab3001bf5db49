#pragma once

#include <tuple>

#include "collector/analysis/link_end.h"
#include "collector/analysis/progress.h"

namespace tegraprof {

// Halves whose other half is not in the capture. An unanswered cause or signal is normal.
struct UnmatchedLinks {
  uint64_t effects = 0;
  uint64_t waits = 0;
  uint64_t children = 0;
};

// One thing that `event` learns from the join: a flow from or to it, or its parent, in flow.from.
struct Relation {
  EventId event{};
  bool is_parent = false;
  Flow flow;

  bool operator<(const Relation& other) const {
    return std::tie(event, is_parent, flow.from, flow.to, flow.id) <
           std::tie(other.event, other.is_parent, other.flow.from, other.flow.to, other.flow.id);
  }
};

using RelationSorter = ExternalSorter<Relation>;

// Joins the halves of links by sorting origins and targets alike and walking both.
class LinkJoiner {
 public:
  LinkJoiner(const SortSpace& space, Nanos clock_error);

  void Add(EventId id, const TimelineTrack& track, const EventRecord& event);
  UnmatchedLinks Join(RelationSorter& relations, const Progress& progress);

 private:
  enum class Family : uint8_t { kCause, kSignal, kParent };

  // The family, the hash of the space, the scope and, except for signals, the value.
  using Key = std::tuple<Family, size_t, uint64_t, uint64_t>;

  struct Half {
    Family family{};
    uint32_t fence_value = 0;
    size_t space = 0;
    uint64_t scope = 0;
    uint64_t value = 0;
    RawTime time;  // An origin can serve the targets whose time is no earlier.
    LinkEnd event;

    Key key() const { return {family, space, scope, value}; }
    bool operator<(const Half& other) const {
      return std::tie(family, space, scope, value, time, event.id) <
             std::tie(other.family, other.space, other.scope, other.value, other.time,
                      other.event.id);
    }
  };

  using Halves = ExternalSorter<Half>;

  void Relate(const LinkEnd& origin, const Half& target, RelationSorter& relations);

  Nanos slack_;
  Halves origins_;
  Halves targets_;
  uint64_t flows_ = 0;
};

}  // namespace tegraprof
