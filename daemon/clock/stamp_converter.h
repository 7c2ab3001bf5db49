#pragma once

#include "daemon/clock/timebase.h"

namespace tegraprof {

// Converts a dense run of probe stamps for a multiplication each: those that closely follow one
// which the timebase has converted lie on a straight line from it, to within a nanosecond or two.
class StampConverter {
 public:
  explicit StampConverter(const Timebase& clock) : clock_(clock) {}

  // False for a stamp that cannot be right. An optional would be slower.
  bool Convert(uint64_t stamp, RawTime& time) {
    if (stamp - base_stamp_ >= reach_ && !Rebase(stamp)) return false;
    const auto units = static_cast<int64_t>(stamp - base_stamp_);
    time = base_time_ + Nanos(static_cast<int64_t>(static_cast<double>(units) * ns_per_unit_));
    return true;
  }

 private:
  static constexpr double kReachNs = 50'000;

  bool Rebase(uint64_t stamp) {
    const std::optional<RawTime> time = clock_.FromProbeStamp(stamp);
    if (!time) return false;
    base_stamp_ = stamp;
    base_time_ = *time;
    ns_per_unit_ = clock_.counter_is_reliable() ? clock_.ns_per_tick() : 1;
    reach_ = static_cast<uint64_t>(kReachNs / ns_per_unit_);
    return true;
  }

  const Timebase& clock_;
  uint64_t base_stamp_ = 0;
  uint64_t reach_ = 0;
  RawTime base_time_;
  double ns_per_unit_ = 0;
};

}  // namespace tegraprof
