#include "daemon/sources/tracefs/kernel_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

fs::path NewInstanceFolder(const BoardRoot& root, std::string_view source) {
  const std::string stem =
      FindTracefs(root) / "instances" / fmt::format("tegraprof-{}-{}", getpid(), source);
  fs::path folder = stem;
  for (int number = 2; fs::exists(folder); ++number) folder = fmt::format("{}-{}", stem, number);
  return folder;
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
    for (const TraceHandler& handler : decoder.Handlers()) {
      if (!handler.is_optional) ReadEventLayout(events, handler);
    }
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

bool HasTraceSystem(const BoardRoot& root, std::string_view system) {
  return access((FindTracefs(root) / "events" / system).c_str(), F_OK) == 0;
}

KernelTrace::KernelTrace(const TraceSettings& settings, std::string_view source, KernelTasks& tasks,
                         std::vector<std::unique_ptr<TraceDecoder>> decoders, EventSink& sink,
                         const Focus& focus)
    : sink_(sink),
      decoders_(std::move(decoders)),
      instance_(NewInstanceFolder(settings.root, source), settings.bytes_per_cpu,
                settings.journal) {
  if (!focus.is_system_wide()) Follow(settings.root, focus);
  // It is for the engines' interrupts. A workstation has none, and its other work is left alone.
  if (!focus.is_system_wide() && HasTraceSystem(settings.root, "host1x")) {
    board_wide_.emplace(NewInstanceFolder(settings.root, source), settings.bytes_per_cpu,
                        settings.journal);
  }
  const fs::path events = FindTracefs(settings.root) / "events";
  for (TraceHandler& handler : tasks.Handlers()) Subscribe(events, std::move(handler));
  for (const auto& decoder : decoders_) {
    for (TraceHandler& handler : decoder->Handlers()) Subscribe(events, std::move(handler));
  }
  instance_.Begin();
  if (board_wide_) board_wide_->Begin();
}

// A thread that is started before its parent is followed shows in the next listing.
void KernelTrace::Follow(const BoardRoot& root, const Focus& focus) {
  constexpr int kListings = 2;
  for (int listing = 0; listing < kListings; ++listing) {
    std::vector<Tid> threads;
    for (const LiveProcess& process : ListProcesses(root, focus)) {
      // Even if it has just gone, since an empty list would mean every thread.
      threads.push_back(static_cast<Tid>(process.pid));
      threads.insert(threads.end(), process.threads.begin(), process.threads.end());
    }
    instance_.Follow(threads);
  }
}

void KernelTrace::Subscribe(const fs::path& events, TraceHandler handler) {
  try {
    EventLayout layout = ReadEventLayout(events, handler);
    (handler.is_board_wide && board_wide_ ? *board_wide_ : instance_).Enable(handler.event);
    const uint16_t id = layout.id;
    subscriptions_[id].push_back({std::move(layout), std::move(handler)});
  } catch (const UnknownEvent&) {
    if (!handler.is_optional) throw;
  }
}

bool KernelTrace::Read(TraceInstance& instance) {
  return instance.Read(
      [this](RawTime time, Core core, std::string_view bytes) {
        held_.push_back({time, core, static_cast<uint32_t>(held_bytes_.size()),
                         static_cast<uint32_t>(bytes.size())});
        held_bytes_ += bytes;
      },
      [this](const Gap& gap) {
        sink_.AddGap(gap);
        for (const auto& decoder : decoders_) decoder->NoteLoss(gap);
      });
}

void KernelTrace::Poll() {
  const RawTime horizon = RawClock::Now() - kCommitDelay;
  bool drained = Read(instance_);
  if (board_wide_) drained &= Read(*board_wide_);
  std::stable_sort(held_.begin(), held_.end(),
                   [](const HeldRecord& a, const HeldRecord& b) { return a.time < b.time; });
  auto record = held_.begin();
  for (; record != held_.end() && record->time <= horizon; ++record) Dispatch(*record);
  held_.erase(held_.begin(), record);

  std::string kept;
  for (HeldRecord& later : held_) {
    kept.append(held_bytes_, std::exchange(later.offset, kept.size()), later.size);
  }
  held_bytes_.assign(kept);
  if (drained) handled_until_ = horizon;
  for (const auto& decoder : decoders_) decoder->Advance(handled_until_);
}

void KernelTrace::Dispatch(const HeldRecord& record) const {
  const std::string_view bytes(held_bytes_.data() + record.offset, record.size);
  uint16_t id = 0;
  bytes.copy(reinterpret_cast<char*>(&id), sizeof id);
  const auto subscriptions = subscriptions_.find(id);
  if (subscriptions == subscriptions_.end()) return;
  for (const auto& [layout, handler] : subscriptions->second) {
    int32_t tid = 0;
    bytes.copy(reinterpret_cast<char*>(&tid), sizeof tid, layout.thread.offset);
    handler.handle(TraceRecord(record.time, Tid{tid}, bytes, layout.fields, record.core));
  }
}

void KernelTrace::DescribeUnfinished(EventSink& sink) {
  for (const auto& decoder : decoders_) decoder->DescribeUnfinished(handled_until_, sink);
}

RawTime KernelTrace::CompleteUntil() const { return handled_until_ - kLoggingDelay; }

}  // namespace tegraprof
