#include "daemon/sources/tracefs/kernel_trace.h"

#include <fmt/core.h>

#include <algorithm>

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

// A record is stamped a moment before it becomes readable.
constexpr auto kCommitDelay = 5ms;

// A driver's worker logs a job some time after its end. One later than this is still reported, as
// an open span.
constexpr auto kLoggingDelay = 100ms;

constexpr std::string_view kMountPoints[] = {"sys/kernel/tracing", "sys/kernel/debug/tracing"};

fs::path FindTracefs(const BoardRoot& root) {
  for (const std::string_view mount_point : kMountPoints) {
    if (access((root / mount_point / "instances").c_str(), F_OK) == 0) return root / mount_point;
  }
  return root / kMountPoints[0];
}

}  // namespace

std::optional<SourceState> TracefsProblem(const BoardRoot& root) {
  const fs::path tracefs = FindTracefs(root);
  if (access((tracefs / "instances").c_str(), W_OK) == 0) return std::nullopt;
  if (errno == ENOENT) {
    return SourceState{state::kAbsent, "tracefs is not mounted at " + tracefs.string(),
                       "sudo mount -t tracefs nodev /sys/kernel/tracing"};
  }
  return SourceState{
      state::kDenied,
      fmt::format("cannot use {}: {}", tracefs.string(), std::generic_category().message(errno)),
      "record through the system's daemon, which is root: sudo systemctl start tegraprofd"};
}

std::optional<std::string> DecoderProblem(const BoardRoot& root, TraceDecoder& decoder) {
  try {
    const fs::path events = FindTracefs(root) / "events";
    for (const TraceHandler& handler : decoder.Handlers()) ReadEventLayout(events, handler);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

bool HasTraceSystem(const BoardRoot& root, std::string_view system) {
  return access((FindTracefs(root) / "events" / system).c_str(), F_OK) == 0;
}

KernelTrace::KernelTrace(const TraceSettings& settings, std::string_view source, KernelTasks& tasks,
                         std::vector<std::unique_ptr<TraceDecoder>> decoders, EventSink& sink)
    : sink_(sink),
      decoders_(std::move(decoders)),
      instance_(FindTracefs(settings.root) / "instances" /
                    fmt::format("tegraprof-{}-{}", getpid(), source),
                settings.bytes_per_cpu, settings.journal) {
  const fs::path events = FindTracefs(settings.root) / "events";
  for (const auto& decoder : decoders_) {
    for (TraceHandler& handler : decoder->Handlers()) Subscribe(events, std::move(handler));
  }
  for (TraceHandler& handler : tasks.Handlers()) {
    try {
      Subscribe(events, std::move(handler));
    } catch (const UnknownEvent&) {
      // Threads are then found through /proc alone.
    }
  }
  instance_.Begin();
}

void KernelTrace::Subscribe(const fs::path& events, TraceHandler handler) {
  EventLayout layout = ReadEventLayout(events, handler);
  instance_.Enable(handler.event);
  const uint16_t id = layout.id;
  subscriptions_[id] = {std::move(layout), std::move(handler)};
}

void KernelTrace::Poll() {
  const RawTime horizon = RawClock::Now() - kCommitDelay;
  const bool drained = instance_.Read(
      [this](RawTime time, std::string_view bytes) {
        held_.push_back({time, std::string(bytes)});
      },
      [this](const Gap& gap) {
        sink_.AddGap(gap);
        for (const auto& decoder : decoders_) decoder->NoteLoss(gap.end);
      });
  std::stable_sort(held_.begin(), held_.end(),
                   [](const HeldRecord& a, const HeldRecord& b) { return a.time < b.time; });
  auto record = held_.begin();
  for (; record != held_.end() && record->time <= horizon; ++record) Dispatch(*record);
  held_.erase(held_.begin(), record);
  if (drained) handled_until_ = horizon;
  for (const auto& decoder : decoders_) decoder->Advance(handled_until_);
}

void KernelTrace::Dispatch(const HeldRecord& record) const {
  uint16_t id = 0;
  int32_t tid = 0;
  record.bytes.copy(reinterpret_cast<char*>(&id), sizeof id);
  const auto subscription = subscriptions_.find(id);
  if (subscription == subscriptions_.end()) return;
  const auto& [layout, handler] = subscription->second;
  record.bytes.copy(reinterpret_cast<char*>(&tid), sizeof tid, layout.thread.offset);
  handler.handle(TraceRecord(record.time, Tid{tid}, record.bytes, layout.fields));
}

void KernelTrace::DescribeUnfinished(EventSink& sink) {
  for (const auto& decoder : decoders_) decoder->DescribeUnfinished(handled_until_, sink);
}

RawTime KernelTrace::CompleteUntil() const { return handled_until_ - kLoggingDelay; }

}  // namespace tegraprof
