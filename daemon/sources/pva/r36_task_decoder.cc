#include "daemon/sources/pva/r36_task_decoder.h"

#include <fmt/core.h>

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

constexpr char kEngine[] = "pva0";

// The events' own queue_id is shifted wrongly.
uint32_t QueueOf(uint32_t job_id) { return job_id >> 24; }

// The events' other thresholds are a counter of the driver's, so only fence events are read.
Fence ReadSyncpoint(const TraceRecord& record) { return {false, record.U32(1), record.U32(2)}; }

// A semaphore is a word at an offset in a buffer.
Fence ReadSemaphore(const TraceRecord& record) {
  return {true, (record.Number(1) << 32) ^ record.U32(2), record.U32(3)};
}

template <size_t kCount>
std::array<Ticks, kCount> ReadStamps(const TraceRecord& record) {
  std::array<Ticks, kCount> stamps{};
  for (size_t index = 0; index < kCount; ++index) stamps[index] = Ticks{record.Number(1 + index)};
  return stamps;
}

}  // namespace

std::vector<TraceHandler> R36TaskDecoder::Handlers() {
  using Record = const TraceRecord&;
  if (level_ == 0) {
    const auto on_stats = [this](Record record) {
      on_work_();
      const Completion completion{ReadStamps<kEdges>(record), record.U32(0), record.time()};
      Report({.job = {kEngine, ++tasks_without_id_}, .completion = completion}, record.time(),
             sink_);
    };
    return {{"tegra_pva/nvpva_task_stats",
             {"vpu_assigned", "queued_time", "vpu_assigned_time", "vpu_start_time",
              "vpu_complete_time", "complete_time"},
             on_stats}};
  }

  const std::vector syncpoint{"job_id", "syncpt_id", "threshold"};
  const std::vector semaphore{"job_id", "semaphore_id", "semaphore_offset", "semaphore_value"};
  std::vector<TraceHandler> handlers{
      {"tegra_pva/job_submit",
       {"job_id", "hw_timestamp", "num_fences", "prog_id", "stream_id"},
       [this](Record record) { OnSubmit(record); }},
      {"tegra_pva/job_prefence", syncpoint,
       [this](Record record) { OnPreFence(record, ReadSyncpoint(record)); }},
      {"tegra_pva/job_prefence_semaphore", semaphore,
       [this](Record record) { OnPreFence(record, ReadSemaphore(record)); }},
      {"tegra_pva/job_postfence", syncpoint,
       [this](Record record) { PendingTask(record).job.signals.push_back(ReadSyncpoint(record)); }},
      {"tegra_pva/job_postfence_semaphore", semaphore, [this](Record record) {
         PendingTask(record).job.signals.push_back(ReadSemaphore(record));
       }}};
  if (level_ == 1) {
    handlers.push_back(
        {"tegra_pva/job_timestamps", {"job_id", "begin", "end"}, [this](Record record) {
           PendingTask(record).assigned_and_done = ReadStamps<2>(record);
         }});
    handlers.push_back({"tegra_pva/pva_job_base_event",
                        {"job_id", "vpu_begin_timestamp", "vpu_end_timestamp", "vpu_id"},
                        [this](Record record) { OnBaseEvent(record); }});
  } else {
    handlers.push_back(
        {"tegra_pva/pva_job_ext_event",
         {"job_id", "queue_begin_timestamp", "queue_end_timestamp", "vpu_begin_timestamp",
          "vpu_end_timestamp", "post_end_timestamp", "vpu_id"},
         [this](Record record) {
           PendingTask(record).completion = {ReadStamps<kEdges>(record), record.U32(6),
                                             record.time()};
         }});
  }
  return handlers;
}

// Any record may be a task's first: a fast one completes before its submit is logged.
R36TaskDecoder::Pending& R36TaskDecoder::PendingTask(const TraceRecord& record) {
  const uint32_t id = record.U32(0);
  const auto [entry, is_new] = pending_.try_emplace(id);
  if (is_new) {
    entry->second.job = {.engine = kEngine, .id = id, .args = {{"queue", uint64_t{QueueOf(id)}}}};
    on_work_();
  }
  entry->second.last_record = record.time();
  return entry->second;
}

void R36TaskDecoder::OnSubmit(const TraceRecord& record) {
  // A queue given out anew counts from the start, so an id can come again.
  if (const auto earlier = pending_.find(record.U32(0));
      earlier != pending_.end() && earlier->second.job.submit) {
    Report(pending_.extract(earlier).mapped(), record.time(), sink_);
  }
  Job& job = PendingTask(record).job;
  job.submit = context_.ReadSubmit(record, Ticks{record.Number(1)}, record.U32(2));
  job.args.push_back({"program", record.Number(3)});
  job.args.push_back({"stream", record.Number(4)});
}

void R36TaskDecoder::OnPreFence(const TraceRecord& record, const Fence& fence) {
  Job& job = PendingTask(record).job;
  job.waits.push_back(fence);
  if (job.submit && job.submit->fences_to_come > 0) --job.submit->fences_to_come;
}

void R36TaskDecoder::OnBaseEvent(const TraceRecord& record) {
  Pending& pending = PendingTask(record);
  const auto [assigned, done] = pending.assigned_and_done;
  const auto [vpu_begin, vpu_end] = ReadStamps<2>(record);
  pending.completion = {
      {assigned, assigned, vpu_begin, vpu_end, done}, record.U32(3), record.time()};
}

void R36TaskDecoder::Advance(RawTime now) {
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    const auto& [job, stamps, completion, last_record] = entry->second;
    const bool is_whole = completion && job.submit && job.submit->fences_to_come == 0;
    const bool is_quiet = now - last_record > kPairingWait;
    const bool can_wait_no_more = is_quiet && (completion || last_record < lost_until_);
    if (is_whole || can_wait_no_more || pending_.size() > kMaxPendingJobs) {
      Report(entry->second, now, sink_);
      entry = pending_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void R36TaskDecoder::DescribeUnfinished(RawTime now, EventSink& sink) {
  for (const auto& [id, pending] : pending_) Report(pending, now, sink);
}

void R36TaskDecoder::Report(const Pending& pending, RawTime now, EventSink& sink) const {
  const Job& job = pending.job;
  if (!pending.completion) {
    if (job.submit) ReportOpenJob(sink, job, now);
    return;
  }
  const auto& [edges, vpu_id, logged] = *pending.completion;
  const auto times = context_.CheckStamps(edges, logged, job.submit);
  // Only a task submitted with the switches on is stamped, and that one's submit is logged. Others
  // repeat the times of the last task that used their memory.
  const bool submit_is_missing = level_ > 0 && !job.submit && times &&
                                 (*times)[kQueued] > std::max(context_.tracing_since, lost_until_);
  if (!times || submit_is_missing) return ReportBadStamps(sink, job, logged);

  const auto& at = *times;
  const RawTime queued = level_ == 1 && job.submit ? job.submit->time : at[kQueued];
  const std::string queue = level_ == 0 ? "/queue" : fmt::format("/queue{}", QueueOf(job.id));
  const std::string vpu = fmt::format("/vpu{}", vpu_id);
  const Phase phases[] = {{queue, role::kQueued, "queue", queued, at[kAssigned]},
                          {vpu, role::kOverhead, "prepare", at[kAssigned], at[kVpuBegin]},
                          {vpu, role::kExecuting, "pva0 task", at[kVpuBegin], at[kVpuEnd]},
                          {vpu, role::kOverhead, "post", at[kVpuEnd], at[kDone]}};
  ReportPhases(sink, job, {queue, role::kTask, "task", queued, at[kDone]}, phases);
}

}  // namespace tegraprof
