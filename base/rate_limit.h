#pragma once

#include <algorithm>

#include "base/raw_time.h"

namespace tegraprof {

// Allows `per_second` on average, and `burst` at once.
class RateLimit {
 public:
  RateLimit(double per_second, double burst) : per_second_(per_second), burst_(burst) {}

  bool Allows(RawTime now) {
    used_ = UsedAt(now);
    at_ = now;
    if (used_ + 1 > burst_) return false;
    ++used_;
    return true;
  }

  // It is as good as a new one.
  bool IsRested(RawTime now) const { return UsedAt(now) == 0; }

 private:
  double UsedAt(RawTime now) const {
    return std::max(0.0, used_ - per_second_ * std::chrono::duration<double>(now - at_).count());
  }

  double per_second_;
  double burst_;
  double used_ = 0;
  RawTime at_;
};

}  // namespace tegraprof
