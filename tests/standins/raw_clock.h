// The clock that the stand-ins keep their truth in.

#ifndef TESTS_STANDINS_RAW_CLOCK_H_
#define TESTS_STANDINS_RAW_CLOCK_H_

#include <cstdint>
#include <ctime>

namespace standin {

inline int64_t ReadClock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

inline int64_t RawNow() { return ReadClock(CLOCK_MONOTONIC_RAW); }

// The kernel cannot sleep on the raw clock, and the one it sleeps on may run faster: hence a loop.
inline void SleepUntilRaw(int64_t deadline) {
  for (int64_t left = deadline - RawNow(); left > 0; left = deadline - RawNow()) {
    const timespec pause{left / 1'000'000'000, left % 1'000'000'000};
    nanosleep(&pause, nullptr);
  }
}

}  // namespace standin

#endif  // TESTS_STANDINS_RAW_CLOCK_H_
