#pragma once

#include <functional>

#include "collector/analysis/capture_info.h"
#include "collector/analysis/link_joiner.h"
#include "collector/analysis/stack_namer.h"
#include "collector/analysis/timeline_event.h"

namespace tegraprof {

inline constexpr size_t kDefaultSortMemory = size_t{160} << 20;

// A capture, read once and ready for any number of reports: its events in order of time, numbered,
// and with their parents and flows.
class Timeline {
 public:
  Timeline(CaptureInfo scanned, const SortSpace& space, Progress progress,
           std::optional<fs::path> symbols = std::nullopt);

  const CaptureInfo& capture() const { return capture_; }
  const TrackTable& tracks() const { return tracks_; }
  const UnmatchedLinks& unmatched() const { return unmatched_; }
  CallStack StackOf(const TimelineEvent& sample) const { return stacks_->Name(sample); }

  // By start; at one start, instants and counter samples first, then spans from the longest.
  // `stage` names the work in progress messages.
  void ForEach(std::string_view stage,
               const std::function<void(const TimelineEvent&)>& visit) const;

 private:
  template <typename Visit>
  void ForEachRecord(std::string_view stage, const Visit& visit) const;

  CaptureInfo capture_;
  std::unique_ptr<StackNamer> stacks_;
  Progress progress_;
  TrackTable tracks_;
  EventSorter events_;
  RelationSorter relations_;
  UnmatchedLinks unmatched_;
};

}  // namespace tegraprof
