#include "collector/analysis/engine_usage.h"

#include <algorithm>
#include <cmath>

namespace tegraprof {
namespace {

// A load sample stands for a stretch of time, if it says so.
double WeightOf(const TimelineEvent& sample) {
  if (const auto ns = sample.args.Find<uint64_t>(kWindowArg)) return static_cast<double>(*ns);
  return static_cast<double>(
      std::max(int64_t{1}, sample.args.Find<int64_t>(kWindowArg).value_or(1)));
}

}  // namespace

EngineUsage::EngineUsage(const TrackTable& tracks, const CaptureInfo& capture)
    : window_(capture.window), recorded_(window_.length() - capture.unrecorded) {
  for (const TimelineTrack& track : tracks.tracks()) destinations_.push_back(DestinationOf(track));
}

EngineUsage::Destination EngineUsage::DestinationOf(const TimelineTrack& track) {
  const std::string group = track.group();
  const auto of_engine = [&](Meaning meaning) {
    return Destination{meaning, &engines_[group].whole};
  };
  // A process's streams are no part of the hardware.
  const auto of_unit = [&](Meaning meaning, const std::string& unit) {
    Destination destination = of_engine(meaning);
    if (unit != group && track.scope == Scope::kBoard)
      destination.unit = &engines_[group].units[unit];
    return destination;
  };
  if (track.role == role::kQueued) return of_engine(Meaning::kQueued);
  if (track.role == role::kSubmitToDone) return of_engine(Meaning::kSubmitToDone);
  if (track.role == role::kExecuting) return of_unit(Meaning::kExecuting, track.path);
  if (track.role == role::kLoad) {
    return of_unit(Meaning::kLoad, track.path.substr(0, track.path.rfind('/')));
  }
  return {};
}

void EngineUsage::Add(const TimelineEvent& event) {
  const Destination& to = destinations_[event.track.index];
  if (to.engine) Count(to.meaning, event, *to.engine);
  if (to.unit) Count(to.meaning, event, *to.unit);
}

void EngineUsage::Count(Meaning meaning, const TimelineEvent& event, Tally& tally) const {
  if (meaning == Meaning::kLoad) {
    if (event.kind != EventKind::kCounter || !std::isfinite(event.value)) return;
    const double weight = WeightOf(event);
    tally.weighted_load += weight * event.value;
    tally.load_weight += weight;
    return;
  }
  if (meaning == Meaning::kExecuting && HasDuration(event.kind)) CountExecution(event, tally);
  if (event.kind == EventKind::kOpenSpan && meaning != Meaning::kQueued) ++tally.open_jobs;
  if (event.kind != EventKind::kSpan) return;
  if (meaning == Meaning::kExecuting) tally.execution.Add(event.duration());
  if (meaning == Meaning::kQueued) tally.queued.Add(event.duration());
  if (meaning == Meaning::kSubmitToDone) tally.submit_to_done.Add(event.duration());
}

void EngineUsage::CountExecution(const TimelineEvent& event, Tally& tally) const {
  ++tally.jobs;
  const RawTime from = std::max({event.start, window_.start, tally.busy_until});
  const RawTime to = std::min(event.end, window_.end);
  if (to > from) {
    tally.busy += to - from;
    tally.busy_until = to;
  }
  for (const Flow& flow : event.flows) {
    if (!flow.is_cause || flow.to != event.id) continue;
    // Work can begin before the call that launched it has returned.
    tally.since_cause.Add(std::max(Nanos(0), event.start - flow.from_end));
  }
}

EngineSummary EngineUsage::Summarize(const std::string& name, const Tally& tally) const {
  EngineSummary summary{
      .name = name,
      .jobs = tally.jobs,
      .execution = tally.execution.Stats(),
      .queue_wait = (tally.queued.count() > 0 ? tally.queued : tally.since_cause).Stats(),
      .submit_to_done = tally.submit_to_done.Stats(),
      .open_jobs = tally.open_jobs};
  if (tally.jobs > 0) summary.busy = tally.busy;
  if (tally.jobs > 0 && recorded_.count() > 0) {
    summary.busy_share =
        static_cast<double>(tally.busy.count()) / static_cast<double>(recorded_.count());
  }
  if (tally.load_weight > 0) summary.mean_load_percent = tally.weighted_load / tally.load_weight;
  return summary;
}

std::vector<EngineSummary> EngineUsage::Summaries() const {
  std::vector<EngineSummary> summaries;
  for (const auto& [name, engine] : engines_) {
    EngineSummary& summary = summaries.emplace_back(Summarize(name, engine.whole));
    for (const auto& [path, tally] : engine.units) {
      // Work queues for the engine, and is given a unit only when its turn has come.
      summary.units.emplace_back(Summarize(path, tally)).queue_wait = {};
    }
  }
  return summaries;
}

}  // namespace tegraprof
