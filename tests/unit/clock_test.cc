#include <gtest/gtest.h>

#include "daemon/clock/piecewise_clock.h"
#include "daemon/clock/stamp_converter.h"
#include "daemon/clock/timebase.h"

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kOrinTicksPerSecond = 31'250'000;
constexpr RawTime kAnyTime = FromNs(int64_t{1} << 60);

TEST(PiecewiseClock, OrinsCounterConvertsExactly) {
  PiecewiseClock clock(32, true);
  clock.Add({1'000'000'000'002, FromNs(31'972'000'000'064), 64ns});
  EXPECT_EQ(clock.Convert(1'000'000'250'000, kAnyTime), FromNs(31'972'008'000'000));
  EXPECT_EQ(clock.error(), 96ns);
  EXPECT_FALSE(clock.Convert(1'000'000'250'000, FromNs(31'972'001'000'000)));
}

TEST(PiecewiseClock, StampsOnBothSidesOfASuspendAreRight) {
  PiecewiseClock clock(32, true);
  clock.Add({100 * kOrinTicksPerSecond, RawTime(70s)});
  clock.Add({161 * kOrinTicksPerSecond, RawTime(71s)});
  EXPECT_EQ(clock.Convert(100 * kOrinTicksPerSecond + 1000, kAnyTime), RawTime(70s + 32us));
  EXPECT_EQ(clock.Convert(162 * kOrinTicksPerSecond, kAnyTime), RawTime(72s));
  EXPECT_FALSE(clock.Convert(130 * kOrinTicksPerSecond, kAnyTime));
}

TEST(PiecewiseClock, FollowsASlewedClockWithinItsStatedError) {
  PiecewiseClock clock(1, false);
  const auto reading_at = [](Nanos time) { return time.count() + time.count() / 5000; };
  for (Nanos time = 1s; time <= 2s; time += 50ms)
    clock.Add({reading_at(time), RawTime(time), 20ns});
  const auto converted = clock.Convert(reading_at(1525ms), kAnyTime);
  ASSERT_TRUE(converted);
  EXPECT_LE(std::chrono::abs(*converted - RawTime(1525ms)), std::min(clock.error(), Nanos(2)));
}

TEST(Timebase, ThisMachinesCounterLandsBetweenTwoReadingsOfTheClock) {
  Timebase timebase;
  const RawTime before = RawClock::Now();
  const Ticks ticks = ReadCounterInOrder();
  const RawTime after = RawClock::Now();
  timebase.Sync();
  const auto converted = timebase.FromCounter(ticks);
  ASSERT_TRUE(converted);
  EXPECT_GE(*converted, before - 5us - timebase.error());
  EXPECT_LE(*converted, after + 5us + timebase.error());
  EXPECT_FALSE(timebase.FromCounter(Ticks{0}));
  EXPECT_FALSE(timebase.FromCounter(Ticks{uint64_t{1} << 62}));
}

TEST(StampConverter, AgreesWithTheTimebaseWhicheverWayStampsStep) {
  const Timebase clock;
  StampConverter converter(clock);
  const uint64_t now =
      clock.counter_is_reliable() ? static_cast<uint64_t>(ReadCounter()) : ToNs(RawClock::Now());
  for (const int back : {90'000, 89'999, 89'500, 60'000, 95'000, 94'000, 0}) {
    RawTime time;
    ASSERT_TRUE(converter.Convert(now - back, time));
    EXPECT_LE(std::chrono::abs(time - *clock.FromProbeStamp(now - back)), Nanos(2));
  }
  RawTime unused;
  EXPECT_FALSE(converter.Convert(now + (uint64_t{1} << 50), unused));
}

}  // namespace
}  // namespace tegraprof
