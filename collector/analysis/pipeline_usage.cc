#include "collector/analysis/pipeline_usage.h"

#include <fmt/core.h>

#include <algorithm>

namespace tegraprof {
namespace {

constexpr char kOtherRows[] = "(others)";

Nanos TimeIn(const PackedArgs& args, std::string_view key) {
  return std::max(Nanos(0), Nanos(args.Find<int64_t>(key).value_or(0)));
}

double Seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

template <typename Map>
auto InOrder(const Map& rows) {
  std::vector<const typename Map::mapped_type*> sorted(rows.size());
  for (const auto& [key, row] : rows) sorted[row.order] = &row;
  return sorted;
}

// Gives each row the shortest of its labels that no other has.
template <typename Row, typename LabelsOf>
void Label(std::vector<Row>& rows, const LabelsOf& labels_of) {
  std::map<std::string, size_t> uses;
  for (const Row& row : rows) {
    const auto [brief, full] = labels_of(row);
    ++uses[brief];
    if (full != brief) ++uses[full];
  }
  for (Row& row : rows) {
    const auto [brief, full] = labels_of(row);
    row.label = uses[brief] == 1 ? brief
                : uses[full] == 1
                    ? full
                    : fmt::format("{} (pid {})", brief, static_cast<int32_t>(row.pid));
  }
}

void LeaveEnded(auto& turns, RawTime now) {
  while (!turns.empty() && turns.back().first <= now) turns.pop_back();
}

}  // namespace

PipelineUsage::PipelineUsage(const TrackTable& tracks) {
  const std::map<std::string_view, Meaning> by_role{
      {role::kElement, Meaning::kElement}, {role::kFrame, Meaning::kFrame},
      {role::kFill, Meaning::kFill},       {role::kCall, Meaning::kCall},
      {role::kExecuting, Meaning::kJob},   {role::kSubmitToDone, Meaning::kJob},
      {role::kWait, Meaning::kJob}};
  for (const TimelineTrack& track : tracks.tracks()) {
    const auto meaning = by_role.find(track.role);
    meanings_.push_back(meaning == by_role.end() ? Meaning::kNothing : meaning->second);
  }
}

void PipelineUsage::Add(const TimelineEvent& event) {
  switch (meanings_[event.track.index]) {
    case Meaning::kElement:
      return AddTurn(event);
    case Meaning::kFrame:
      return AddFrame(event);
    case Meaning::kFill:
      return AddFill(event);
    case Meaning::kCall:
      return AddCall(event);
    case Meaning::kJob:
      return AddJob(event);
    case Meaning::kNothing:
      return;
  }
}

PipelineUsage::Element& PipelineUsage::ElementAt(Pid pid, std::string_view path) {
  std::pair key(pid, std::string(path));
  if (elements_.size() >= kMostRows && !elements_.contains(key)) key = {Pid::kUnknown, kOtherRows};
  const auto [entry, is_new] = elements_.try_emplace(key);
  if (is_new)
    entry->second = {{key.first, key.second, key.second.substr(key.second.rfind('/') + 1)},
                     elements_.size() - 1};
  return entry->second;
}

void PipelineUsage::Traffic::Add(RawTime time, uint64_t count) {
  if (count == 0) return;
  if (buffers == 0) first = time;
  last = time;
  buffers += in_last = count;
}

void PipelineUsage::AddTurn(const TimelineEvent& span) {
  const PackedArgs& args = span.args;
  const std::string_view kind = args.Text(arg::kWork);
  const uint64_t buffers = args.Count(arg::kBuffers);
  Element* caller =
      kind == work::kOutput ? nullptr : &ElementAt(span.track.pid, args.Text(arg::kFrom));
  Element& element = ElementAt(span.track.pid, args.Text(arg::kElement));
  auto& turns = inside_[span.track.tid];
  LeaveEnded(turns, span.start);
  turns.emplace_back(span.end, &element);

  Nanos self = TimeIn(args, arg::kCpuTime);
  Accumulate(element.summary.cpu, self);
  Accumulate(element.summary.wait, TimeIn(args, arg::kWaitTime));
  Accumulate(self, TimeIn(args, arg::kWaitTime));
  if (span.kind == EventKind::kSpan && buffers > 0 && buffers <= UINT32_MAX) {
    (kind == work::kInput ? element.in : element.out)
        .self.Add(self / static_cast<int64_t>(buffers));
  }
  element.dropped += args.Count(arg::kDropped);
  element.summary.untraced += args.Count(arg::kUntraced);
  if (!caller) return;

  // What a demuxer pulls is blocks of bytes, and it counts by its frames.
  if (kind == work::kPulled) {
    element.out.Add(span.start, buffers);
    if (!caller->upstream) caller->upstream = &element;
  }
  if (kind == work::kInput) {
    if (!element.upstream) element.upstream = caller;
    element.in.Add(span.start, buffers);
    caller->out.Add(span.start, buffers);
  }
  if (args.Find<int64_t>(arg::kFromLatency)) caller->latency.Add(TimeIn(args, arg::kFromLatency));
  caller->summary.unmatched += args.Count(arg::kFromUnmatched);
  caller->dropped += args.Count(arg::kFromDropped);
}

void PipelineUsage::AddFrame(const TimelineEvent& span) {
  std::tuple<Pid, std::string, std::string> key(span.track.pid, span.args.Text(arg::kStream),
                                                span.args.Text(arg::kSink));
  const bool has_room = streams_.size() < kMostRows || streams_.contains(key);
  if (!has_room) key = {Pid::kUnknown, kOtherRows, kOtherRows};
  const auto [entry, is_new] = streams_.try_emplace(key);
  const auto& [pid, stream, sink] = key;
  if (is_new)
    entry->second = {{pid, stream, sink, std::string(has_room ? span.name : kOtherRows)},
                     streams_.size() - 1};
  entry->second.latency.Add(span.duration());
}

void PipelineUsage::AddFill(const TimelineEvent& sample) {
  auto& fills = ElementAt(sample.track.pid, sample.args.Text(arg::kElement)).fills;
  Fill& fill =
      fills.try_emplace(sample.track.index, Fill{.first = sample.start, .last = sample.start})
          .first->second;
  fill.area += fill.level * Seconds(sample.start - fill.last);
  fill.last = sample.start;
  fill.level = sample.value;
  fill.most = std::max(fill.most, sample.value);
}

void PipelineUsage::AddCall(const TimelineEvent& call) {
  const auto thread = inside_.find(call.track.tid);
  if (thread == inside_.end()) return;
  LeaveEnded(thread->second, call.start);
  if (thread->second.empty()) return;
  for (const Flow& flow : call.flows) {
    if (flow.is_cause && flow.from == call.id && flow.timing == FlowTiming::kBeforeStart)
      launches_[flow.id] = thread->second.back().second;
  }
}

void PipelineUsage::AddJob(const TimelineEvent& job) {
  for (const Flow& flow : job.flows) {
    const auto launch = launches_.extract(flow.id);
    if (!launch || job.track.role == role::kWait) continue;
    CausedWork& work = launch.mapped()->summary.caused[job.track.group()];
    ++work.jobs;
    if (job.track.role == role::kExecuting) Accumulate(work.time, job.duration());
  }
}

ElementSummary PipelineUsage::Summarize(const Element& element) {
  ElementSummary summary = element.summary;
  const Traffic& counted = element.in.buffers > 0 ? element.in : element.out;
  summary.self = counted.self.Stats();
  // A sink that pulls is known only by its own loop.
  summary.buffers = counted.buffers > 0 ? counted.buffers : summary.self.count;
  summary.buffers_out = element.out.buffers;
  if (counted.last > counted.first)
    summary.rate = static_cast<double>(counted.buffers - counted.in_last) /
                   Seconds(counted.last - counted.first);
  summary.latency = element.latency.Stats();
  if (element.fills.empty()) return summary;
  QueueSummary& queue = summary.queue.emplace(QueueSummary{.dropped = element.dropped});
  for (const auto& [track, fill] : element.fills) {
    queue.mean_fill +=
        fill.last > fill.first ? fill.area / Seconds(fill.last - fill.first) : fill.level;
    queue.most_fill = std::max(queue.most_fill, fill.most);
  }
  return summary;
}

std::vector<ElementSummary> PipelineUsage::Elements() const {
  std::vector<ElementSummary> rows;
  std::vector<bool> is_listed(elements_.size());
  for (const Element* element : InOrder(elements_)) {
    const auto before_chain = static_cast<ptrdiff_t>(rows.size());
    for (; element && !is_listed[element->order]; element = element->upstream) {
      is_listed[element->order] = true;
      rows.push_back(Summarize(*element));
    }
    std::reverse(rows.begin() + before_chain, rows.end());
  }
  Label(rows, [](const ElementSummary& row) { return std::pair(row.name, row.path); });
  return rows;
}

std::vector<StreamSummary> PipelineUsage::Streams() const {
  std::vector<StreamSummary> rows;
  for (const Stream* stream : InOrder(streams_))
    rows.emplace_back(stream->summary).latency = stream->latency.Stats();
  Label(rows, [](const StreamSummary& row) {
    return std::pair(row.label, row.stream + " -> " + row.sink);
  });
  return rows;
}

}  // namespace tegraprof
