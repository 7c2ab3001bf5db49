#include "daemon/clock/piecewise_clock.h"

#include <algorithm>
#include <cmath>

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxEpochs = 16;
constexpr size_t kMaxPairs = 4096;
constexpr auto kMinSpacing = 40ms;

// A pair this far off the line is a jump. The second term is twice the fastest that NTP slews.
constexpr auto kJump = 200us;
constexpr int kSlewDivisor = 1000;

// Readings may be anything that an application wrote.
constexpr double kFarthest = 1e18;

RawTime Project(const ClockPair& from, int64_t reading, double ns_per_unit) {
  const auto units = static_cast<int64_t>(static_cast<uint64_t>(reading) - from.reading);
  const double ns = std::clamp(static_cast<double>(units) * ns_per_unit, -kFarthest, kFarthest);
  return from.time + Nanos(static_cast<int64_t>(ns));
}

double RateBetween(const ClockPair& first, const ClockPair& second) {
  return static_cast<double>((second.time - first.time).count()) /
         static_cast<double>(second.reading - first.reading);
}

}  // namespace

PiecewiseClock::PiecewiseClock(double ns_per_unit, bool rate_is_exact)
    : ns_per_unit_(ns_per_unit), rate_is_exact_(rate_is_exact) {}

void PiecewiseClock::Add(const ClockPair& pair) {
  const Nanos resolution(std::llround(std::ceil(ns_per_unit_)));
  RawTime earliest;
  if (!epochs_.empty()) {
    Epoch& epoch = epochs_.back();
    const ClockPair last = epoch.pairs.back();
    const Nanos elapsed = pair.time - last.time;
    const Nanos miss = std::chrono::abs(Project(last, pair.reading, ns_per_unit_) - pair.time);
    if (miss <= kJump + elapsed / kSlewDivisor + pair.error + last.error) {
      // A pair taken while this thread was pre-empted says less than the line already does.
      const bool is_poor = pair.error > 4 * last.error + resolution && elapsed < 1s;
      if (elapsed < kMinSpacing || is_poor) {
        error_ = std::max(error_, last.error + resolution);
        return;
      }
      // Nothing is converted across an idle spell, so a miss after one bounds nothing.
      error_ = std::max({error_, pair.error + resolution, elapsed < 1s ? miss : Nanos(0)});
      if (epoch.pairs.size() == kMaxPairs) epoch.pairs.pop_front();
      epoch.pairs.push_back(pair);
      if (!rate_is_exact_) ns_per_unit_ = RateBetween(epoch.pairs.front(), pair);
      return;
    }
    earliest = last.time;
    epoch.latest = pair.time;
  }
  if (epochs_.size() == kMaxEpochs) epochs_.pop_front();
  epochs_.push_back({earliest, RawTime::max(), {pair}});
  error_ = std::max(error_, pair.error + resolution);
}

std::optional<RawTime> PiecewiseClock::Convert(int64_t reading, RawTime not_after) const {
  for (auto epoch = epochs_.rbegin(); epoch != epochs_.rend(); ++epoch) {
    const RawTime time = ConvertWithin(*epoch, reading);
    if (time >= epoch->earliest && time <= std::min(epoch->latest, not_after)) return time;
  }
  return std::nullopt;
}

RawTime PiecewiseClock::ConvertWithin(const Epoch& epoch, int64_t reading) const {
  const auto& pairs = epoch.pairs;
  if (reading >= pairs.back().reading) return Project(pairs.back(), reading, ns_per_unit_);
  if (reading <= pairs.front().reading) return Project(pairs.front(), reading, ns_per_unit_);
  auto after = std::prev(pairs.end());
  if (reading < std::prev(after)->reading) {
    after =
        std::upper_bound(pairs.begin(), after, reading,
                         [](int64_t value, const ClockPair& pair) { return value < pair.reading; });
  }
  const ClockPair& before = *std::prev(after);
  return Project(before, reading, RateBetween(before, *after));
}

}  // namespace tegraprof
