#include "daemon/sources/probes/element_decoder.h"

#include <fmt/core.h>

#include <algorithm>

namespace tegraprof {
namespace {

using pool::Transfer;

constexpr char kGroup[] = "gstreamer";
constexpr size_t kMostQueues = 2048;

// So that sums of whatever an application writes cannot overflow.
Nanos CpuTime(uint64_t ns) { return Nanos(ns % (uint64_t{1} << 56)); }

std::string_view WorkOf(Transfer transfer, bool has_pushed) {
  if (transfer == Transfer::kPush) return work::kInput;
  if (transfer == Transfer::kPull) return work::kPulled;
  return has_pushed ? work::kDrain : work::kControl;
}

}  // namespace

bool ElementDecoder::ReadPaths(const pool::ElementPaths& layout, std::string_view text,
                               Element& first, Element& second) {
  if (layout.first_name_at > layout.second_at ||
      layout.second_at + size_t{layout.second_name_at} > text.size())
    return false;
  first = {std::string(text.substr(0, layout.second_at)), layout.first_name_at};
  second = {std::string(text.substr(layout.second_at)), layout.second_name_at};
  return true;
}

bool ElementDecoder::Add(Tid tid, ProbeRecord& record, RawTime time) {
  if (record.header.type == pool::RecordType::kFrameDone) return EndFrame(record, time);
  if (held_bytes() > kMostHeldBytes &&
      (record.header.type == pool::RecordType::kElementEnter || !threads_.contains(tid)))
    return false;
  Thread& thread = threads_[tid];
  // The conversion is refined between passes, which must not reorder a thread's own records.
  thread.latest = std::max(thread.latest, time);
  return record.header.type == pool::RecordType::kElementEnter
             ? Enter(thread, record, thread.latest)
             : Leave(tid, thread, record, thread.latest);
}

bool ElementDecoder::Enter(Thread& thread, ProbeRecord& record, RawTime time) {
  Call call{.id = record.header.id, .stamp = record.header.stamp};
  if (!record.Take(call.enter) ||
      !ReadPaths(call.enter.paths, record.rest, call.caller, call.turn.element))
    return false;
  call.turn.start = {time, CpuTime(call.enter.cpu_ns)};
  const bool is_new_owner = !thread.owner || thread.owner->element.path != call.caller.path;
  if (call.enter.depth == 0 && is_new_owner) thread.owner = Turn{call.caller, call.turn.start};
  ReportLevel(call.caller, call.enter.caller_queue, time);
  if (!thread.calls.empty() && call.enter.transfer == Transfer::kPush)
    thread.calls.back().has_pushed = true;
  thread.calls.push_back(std::move(call));
  ++open_calls_;
  return true;
}

bool ElementDecoder::Leave(Tid tid, Thread& thread, ProbeRecord& record, RawTime time) {
  pool::ElementLeave leave{};
  if (!record.Take(leave)) return false;
  std::vector<Call>& calls = thread.calls;
  const auto is_left = [&](const Call& call) { return call.id == record.header.id; };
  // It was entered before the capture.
  if (std::none_of(calls.rbegin(), calls.rend(), is_left)) return true;
  const Moment end{time, CpuTime(leave.cpu_ns)};
  for (; !is_left(calls.back()); calls.pop_back(), --open_calls_)
    ReportCall(sink_, tid, calls.back(), end, nullptr);
  const Call call = std::move(calls.back());
  calls.pop_back();
  --open_calls_;
  ReportCall(sink_, tid, call, end, &leave);
  ReportLevel(call.turn.element, leave.callee_queue, time);

  const bool is_owners = call.enter.depth == 0 && thread.owner;
  Turn* outer = is_owners ? &*thread.owner : calls.empty() ? nullptr : &calls.back().turn;
  if (!outer) return true;
  const Nanos elapsed = end.time - call.turn.start.time;
  outer->nested_time += elapsed;
  outer->nested_cpu += std::clamp(end.cpu - call.turn.start.cpu, Nanos(0), elapsed);
  const bool ends_turn =
      call.enter.transfer == Transfer::kPush ||
      (call.enter.transfer == Transfer::kPull && (call.enter.flags & pool::kCallerIsSink));
  if (is_owners && ends_turn) EndOwnersTurn(tid, *outer, call, end);
  return true;
}

void ElementDecoder::EndOwnersTurn(Tid tid, Turn& owner, const Call& call, const Moment& end) {
  args_ = {{arg::kElement, owner.element.path},
           {arg::kWork, work::kOutput},
           {arg::kBuffers, uint64_t{call.enter.buffers}},
           {arg::kCpu, uint64_t{call.enter.core}}};
  links_.clear();
  // Any but a source or a sink spends the rest waiting for its input, which is not its doing.
  const bool sets_pace = call.enter.flags & (pool::kCallerIsSource | pool::kCallerIsSink);
  AddSelfTime(owner, end, sets_pace ? arg::kWaitTime : "idle_ns");
  ReportTurn(sink_, tid, owner, end.time, EventKind::kSpan);
  owner.start = end;
  owner.nested_time = owner.nested_cpu = {};
}

void ElementDecoder::ReportCall(EventSink& sink, Tid tid, const Call& call, const Moment& end,
                                const pool::ElementLeave* leave) {
  const pool::ElementEnter& enter = call.enter;
  const auto add_if_any = [this](std::string_view key, uint64_t count) {
    if (count > 0) args_.push_back({key, count});
  };
  args_ = {{arg::kElement, call.turn.element.path},
           {arg::kWork, WorkOf(enter.transfer, call.has_pushed)},
           {arg::kFrom, call.caller.path},
           {arg::kCpu, uint64_t{enter.core}}};
  add_if_any(arg::kBuffers, enter.buffers);
  add_if_any("bytes", enter.bytes + (leave ? leave->pulled_bytes : 0));
  if (enter.pts != pool::kNoTimestamp) args_.push_back({arg::kPts, enter.pts});
  add_if_any(arg::kFromUnmatched, enter.unmatched);
  add_if_any(arg::kFromDropped, enter.caller_queue.newly_dropped);
  add_if_any(arg::kDropped, leave ? leave->callee_queue.newly_dropped : 0);
  add_if_any(arg::kUntraced, enter.untraced);
  if (const auto entered =
          enter.entered_caller ? clock_.FromProbeStamp(enter.entered_caller) : std::nullopt) {
    args_.push_back(
        {arg::kFromLatency, std::max(Nanos(0), call.turn.start.time - *entered).count()});
  }
  if (leave) AddSelfTime(call.turn, end, arg::kWaitTime);

  links_.clear();
  if (enter.flags & pool::kCalleeHandsOver)
    links_.push_back({LinkKind::kCause, kGroup, link_scope_, call.stamp});
  if (enter.flags & pool::kCallerHandedOver)
    links_.push_back({LinkKind::kEffect, kGroup, link_scope_, enter.entered_caller});
  ReportTurn(sink, tid, call.turn, end.time, leave ? EventKind::kSpan : EventKind::kOpenSpan);
}

void ElementDecoder::AddSelfTime(const Turn& turn, const Moment& end, std::string_view rest_is) {
  const Nanos self = std::max(Nanos(0), end.time - turn.start.time - turn.nested_time);
  const Nanos cpu = std::clamp(end.cpu - turn.start.cpu - turn.nested_cpu, Nanos(0), self);
  args_.push_back({arg::kCpuTime, cpu.count()});
  args_.push_back({rest_is, (self - cpu).count()});
}

void ElementDecoder::ReportTurn(EventSink& sink, Tid tid, const Turn& turn, RawTime end,
                                EventKind kind) {
  sink.Add({kGroup, role::kElement, Scope::kThread, names_.Thread(tid)},
           {.kind = kind,
            .name = turn.element.name(),
            .start = turn.start.time,
            .duration = end - turn.start.time,
            .args = args_,
            .links = links_});
}

void ElementDecoder::ReportLevel(const Element& queue, const pool::QueueState& state,
                                 RawTime time) {
  if (state.buffers < 0) return;
  std::string path = fmt::format("{}/fill/{}", kGroup, queue.path);
  if (state.lane > 0) path += fmt::format("/{}", state.lane - 1);
  if (levels_.size() > kMostQueues) levels_.clear();
  if (std::exchange(levels_.try_emplace(path, -1).first->second, state.buffers) == state.buffers)
    return;
  const Arg element{arg::kElement, queue.path};
  sink_.Add({std::move(path), role::kFill, Scope::kProcess, names_.process(), "count"},
            {.kind = EventKind::kCounter,
             .start = time,
             .value = static_cast<double>(state.buffers),
             .args = {&element, 1}});
}

bool ElementDecoder::EndFrame(ProbeRecord& record, RawTime time) {
  pool::FrameDone frame{};
  Element stream{};
  Element sink{};
  if (!record.Take(frame) || !ReadPaths(frame.paths, record.rest, stream, sink)) return false;
  const std::optional<RawTime> born = clock_.FromProbeStamp(frame.born);
  if (!born) return false;
  args_ = {{arg::kStream, stream.path}, {arg::kSink, sink.path}};
  if (frame.pts != pool::kNoTimestamp) args_.push_back({arg::kPts, frame.pts});
  const std::string name = fmt::format("{} -> {}", stream.name(), sink.name());
  sink_.Add(
      {fmt::format("{}/frames/{}", kGroup, stream.path), role::kFrame, Scope::kProcess,
       names_.process()},
      {.name = name, .start = std::min(*born, time), .duration = time - *born, .args = args_});
  return true;
}

void ElementDecoder::EndThread(Tid tid, RawTime now) {
  const auto ended = threads_.extract(tid);
  if (!ended) return;
  for (const Call& call : ended.mapped().calls) ReportCall(sink_, tid, call, {now}, nullptr);
  open_calls_ -= ended.mapped().calls.size();
}

void ElementDecoder::DescribeUnfinished(RawTime now, EventSink& sink) {
  for (const auto& [tid, thread] : threads_) {
    for (const Call& call : thread.calls) ReportCall(sink, tid, call, {now}, nullptr);
  }
}

}  // namespace tegraprof
