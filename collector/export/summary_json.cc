#include "collector/export/summary_json.h"

#include <nlohmann/json.hpp>

namespace tegraprof {
namespace {

using Json = nlohmann::ordered_json;

// Rises only when a key is removed or changes its meaning.
constexpr int kSummaryFormat = 1;

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json OrNull(std::optional<Nanos> time) { return time ? Json(time->count()) : Json(); }

template <typename Number>
Json OrNull(std::optional<Number> number) {
  return number ? Json(*number) : Json();
}

template <typename Item>
Json ListOf(const std::vector<Item>& items, Json (*describe)(const Item&)) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

void AddStats(Json& object, const DurationStats& stats) {
  const auto time = [&](Nanos value) { return stats.count > 0 ? Json(value.count()) : Json(); };
  object["count"] = stats.count;
  object["total_ns"] = stats.total.count();
  object["min_ns"] = time(stats.min);
  object["median_ns"] = time(stats.median);
  object["p95_ns"] = time(stats.p95);
  object["p99_ns"] = time(stats.p99);
  object["max_ns"] = time(stats.max);
  object["percentile_error"] = stats.exact ? 0.0 : Distribution::kRelativeError;
}

Json StatsOrNull(const DurationStats& stats) {
  Json object;
  if (stats.count > 0) AddStats(object, stats);
  return object;
}

Json Describe(const EngineSummary& engine) {
  return {{"name", engine.name},
          {"jobs", engine.jobs},
          {"open_jobs", engine.open_jobs},
          {"busy_ns", OrNull(engine.busy)},
          {"busy_share", OrNull(engine.busy_share)},
          {"mean_load_percent", OrNull(engine.mean_load_percent)},
          {"execution", StatsOrNull(engine.execution)},
          {"queue_wait", StatsOrNull(engine.queue_wait)},
          {"submit_to_done", StatsOrNull(engine.submit_to_done)},
          {"units", ListOf(engine.units, Describe)}};
}

Json Describe(const NameSummary& row) {
  Json object;
  object["name"] = row.name;
  if (!row.track.empty()) object["track"] = row.track;
  AddStats(object, row.durations);
  object["open"] = row.open;
  return object;
}

Json Describe(const SourceReport& source) {
  return {{"source", source.name},
          {"state", source.state.state},
          {"reason", OrNull(source.state.reason)},
          {"remedy", OrNull(source.state.remedy)},
          {"requested", source.requested},
          {"delivered", source.delivered}};
}

Json Describe(const LossSummary& loss) {
  return {{"source", loss.source},
          {"reason", loss.reason},
          {"gaps", loss.gaps},
          {"uncounted_gaps", loss.uncounted_gaps},
          {"lost", loss.uncounted_gaps < loss.gaps ? Json(loss.lost) : Json()}};
}

Json Describe(const CommandOutcome& command) {
  return {{"program", command.program},
          {"exit_status", command.lost ? Json() : Json(command.exit_status)},
          {"signal", command.signal != 0 ? Json(command.signal) : Json()},
          {"interrupted", command.interrupted}};
}

Json Describe(const EventCounts& counts) {
  return {{"spans", counts.spans},       {"open_spans", counts.open_spans},
          {"instants", counts.instants}, {"counter_samples", counts.counter_samples},
          {"flows", counts.flows},       {"backward_flows", counts.backward_flows}};
}

Json Describe(const UnmatchedLinks& links) {
  return {{"effects", links.effects}, {"waits", links.waits}, {"children", links.children}};
}

Json DescribeHost(const Summary& summary) {
  const CaptureInfo& capture = summary.capture;
  const HostInfo& host = capture.host;
  return {{"host", host.host},
          {"hostname", OrNull(host.hostname)},
          {"model", OrNull(host.model)},
          {"soc", OrNull(host.soc)},
          {"l4t", OrNull(host.l4t)},
          {"power_mode", OrNull(host.power_mode)},
          {"daemon_version", OrNull(host.daemon_version)},
          {"start_ns", ToNs(capture.window.start)},
          {"end_ns", ToNs(capture.window.end)},
          {"duration_ns", capture.window.length().count()},
          {"wall_time_ns", OrNull(capture.wall_time_ns)},
          {"clock_error_ns", OrNull(capture.clock_error)},
          {"cut_short", capture.cut_short},
          {"damaged", capture.damaged},
          {"stop_reason", OrNull(capture.stop_reason)},
          {"sources", ListOf(summary.sources, Describe)},
          {"counts", Describe(summary.counts)},
          {"unmatched", Describe(summary.unmatched)},
          {"losses", ListOf(summary.losses, Describe)},
          {"engines", ListOf(summary.engines, Describe)},
          {"kernels", ListOf(summary.kernels, Describe)},
          {"transfers", ListOf(summary.transfers, Describe)},
          {"ranges", ListOf(summary.ranges, Describe)},
          {"calls", ListOf(summary.calls, Describe)},
          {"waits", ListOf(summary.waits, Describe)}};
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  const std::optional<CommandOutcome>& command = summary.capture.command;
  const Json document = {{"format", kSummaryFormat},
                         {"command", command ? Describe(*command) : Json()},
                         {"hosts", Json::array({DescribeHost(summary)})}};
  return document.dump(2) + '\n';
}

}  // namespace tegraprof
