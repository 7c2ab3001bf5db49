#pragma once

#include <chrono>

#include "base/raw_time.h"

namespace standin {

// Inlined, so that its time is its caller's own.
[[gnu::always_inline]] inline void Burn(std::chrono::nanoseconds cpu_time,
                                        int steps_between_looks = 20'000) {
  const auto until = tegraprof::ReadClock(CLOCK_THREAD_CPUTIME_ID) + cpu_time;
  while (tegraprof::ReadClock(CLOCK_THREAD_CPUTIME_ID) < until) {
    for (int step = 0; step < steps_between_looks; ++step) asm volatile("");
  }
}

}  // namespace standin
