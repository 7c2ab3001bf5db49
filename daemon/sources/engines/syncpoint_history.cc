#include "daemon/sources/engines/syncpoint_history.h"

namespace tegraprof {

void SyncpointHistory::Note(uint32_t syncpoint, uint32_t value, RawTime time) {
  constexpr size_t kRemembered = 64;
  auto& observations = observations_[syncpoint];
  if (!observations.empty() && observations.back().value == value) return;
  if (observations.size() == kRemembered) observations.pop_front();
  observations.push_back({value, time});
}

std::optional<RawTime> SyncpointHistory::ReachedAt(const Fence& fence) const {
  const auto observations = observations_.find(fence.id);
  if (observations == observations_.end()) return std::nullopt;
  for (const Observation& observation : observations->second) {
    if (Reaches(observation.value, fence.threshold)) return observation.time;
  }
  return std::nullopt;
}

}  // namespace tegraprof
