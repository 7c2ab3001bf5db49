// The clock that records are stamped in: CLOCK_REALTIME, unless the client brings its own.

#ifndef TESTS_STANDINS_CUPTI_CLIENT_CLOCK_H_
#define TESTS_STANDINS_CUPTI_CLIENT_CLOCK_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "tests/standins/raw_clock.h"

namespace standin {

// Maps the driver's times by interpolating between readings of both clocks, as CUPTI does the
// GPU's.
class ClientClock {
 public:
  using Callback = uint64_t (*)();

  int64_t Now() const {
    const Callback callback = callback_;
    return callback != nullptr ? static_cast<int64_t>(callback()) : ReadClock(CLOCK_REALTIME);
  }

  void Use(Callback callback) {
    const std::lock_guard lock(mutex_);
    callback_ = callback;
    readings_.clear();
  }

  // Takes a reading: the tightest of several, since the thread can be interrupted in any one.
  void Calibrate() {
    const std::lock_guard lock(mutex_);
    Reading best{};
    int64_t best_width = INT64_MAX;
    for (int attempt = 0; attempt < 16; ++attempt) {
      const int64_t before = RawNow();
      const int64_t client = Now();
      const int64_t width = RawNow() - before;
      if (width >= best_width) continue;
      best_width = width;
      best = {before + width / 2, client - (before + width / 2)};
    }
    readings_.push_back(best);
  }

  int64_t FromRaw(int64_t raw) {
    const std::lock_guard lock(mutex_);
    if (readings_.empty()) return raw + Now() - RawNow();
    const auto after = std::partition_point(readings_.begin(), readings_.end(),
                                            [&](const Reading& at) { return at.raw <= raw; });
    if (after == readings_.begin()) return raw + after->offset;
    const Reading& before = after[-1];
    if (after == readings_.end()) return raw + before.offset;
    const double share =
        static_cast<double>(raw - before.raw) / static_cast<double>(after->raw - before.raw);
    const auto drift = static_cast<double>(after->offset - before.offset);
    return raw + before.offset + static_cast<int64_t>(share * drift);
  }

 private:
  struct Reading {
    int64_t raw;
    int64_t offset;
  };

  std::atomic<Callback> callback_ = nullptr;
  std::mutex mutex_;
  std::vector<Reading> readings_;
};

}  // namespace standin

#endif  // TESTS_STANDINS_CUPTI_CLIENT_CLOCK_H_
