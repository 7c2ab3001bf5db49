#include "daemon/sources/probes/probed_process.h"

#include <utility>

#include "daemon/sources/probes/cuda_state.h"

namespace tegraprof {
namespace {

// A batch can cost a look into /proc.
constexpr size_t kBatchWork = 1024;

// A time that the application wrote, and that may be anything.
RawTime TimeIn(const std::atomic<int64_t>& shared) {
  return std::clamp(FromNs(shared.load()), RawTime(), RawClock::Now());
}

}  // namespace

template <typename Decoder>
void ProbedProcess::Output<Decoder>::AddGap(const Gap& gap) {
  const RawTime start = std::max(gap.start, recording.since);
  if (gap.lost ? *gap.lost > 0 : gap.end > start) {
    recording.sink.AddGap({start, gap.end, gap.lost, gap.reason});
  }
}

ProbedProcess::ProbedProcess(const BoardRoot& root, Timebase& clock, Pid pid, int memory)
    : clock_(clock), reader_(memory), names_(root, pid, reader_.process_name()) {
  // It may have read the control file just before a capture changed it.
  if (!(reader_.header().control & pool::kRecordNvtx)) dormant_until_ = arrived_at_;
}

void ProbedProcess::Record(Api api, const Recording* recording) {
  if (api == Api::kNvtx) {
    nvtx_.reset();
    if (!recording) return;
    nvtx_.emplace(
        Output<NvtxDecoder>{{names_, clock_, recording->sink, recording->since}, *recording});
    nvtx_->AddGap({{},
                   std::max(dormant_until_, TimeIn(reader_.header().offline_until)),
                   std::nullopt,
                   names_.Describe() + " had not yet found the daemon"});
  } else {
    cuda_.reset();
    if (!recording) return;
    const auto link_scope = static_cast<uint64_t>(ToNs(arrived_at_));
    cuda_.emplace(Output<CudaDecoder>{{names_, clock_, recording->sink, link_scope}, *recording});
  }
}

bool ProbedProcess::IsTracingCuda() const {
  const pool::Header& header = reader_.header();
  return header.cuda_state == pool::CudaState::kTracing &&
         !(header.cuda_flags & pool::kFlushedAtExit);
}

size_t ProbedProcess::Drain() {
  const RawTime now = RawClock::Now();
  // Read first, so that all it vouches for is in the pool.
  const RawTime cuda_delivered =
      IsTracingCuda() && !departed_at_ ? TimeIn(reader_.header().cuda_delivered_until) : now;
  size_t work = 0;
  reader_.Read([&](RecordBatch& batch) {
    const std::string definitions = reader_.TakeDefinitions();
    work += kBatchWork + definitions.size() + batch.unread_bytes();
    names_.AddDefinitions(definitions);
    Decode(batch, now);
  });
  ReportNvtxLosses(now);
  ReportCudaLosses(now);
  damaged_blocks_ = 0;
  drained_at_ = now;
  cuda_complete_until_ = cuda_delivered;
  return work;
}

void ProbedProcess::Decode(RecordBatch& batch, RawTime now) {
  names_.NoteThreadName(batch.tid, batch.thread_name);
  const bool on_wall_clock = reader_.header().cuda_flags & pool::kCuptiUsesWallClock;
  if (nvtx_) nvtx_->decoder.BeginBatch(batch.tid);
  for (ProbeRecord record{}; batch.Next(record);) {
    if (record.header.type <= pool::RecordType::kMark) {
      if (nvtx_) nvtx_->decoder.Add(record);
    } else if (cuda_) {
      cuda_->decoder.Add(record, on_wall_clock);
    }
  }
  if (!batch.exhausted()) ++damaged_blocks_;
  if (nvtx_ && batch.thread_ended) nvtx_->decoder.EndThread(now);
}

void ProbedProcess::ReportNvtxLosses(RawTime now) {
  const uint64_t lost = reader_.header().lost_nvtx.exchange(0);
  if (!nvtx_) return;
  const uint64_t unusable = nvtx_->decoder.EndPass();
  if (lost + unusable + damaged_blocks_ == 0) return;
  const std::string process = names_.Describe();
  nvtx_->AddGap({drained_at_, RawClock::Now(), lost,
                 process + " wrote faster than the daemon read, or has over 1920 threads that "
                           "write or ranges nested over 4096 deep"});
  nvtx_->AddGap({drained_at_, now, unusable,
                 process + " had too many ranges open, or wrote impossible times"});
  if (damaged_blocks_ > 0) {
    nvtx_->AddGap({drained_at_, now, std::nullopt, process + " overwrote its probe's memory"});
  }
}

void ProbedProcess::ReportCudaLosses(RawTime now) {
  pool::Header& header = reader_.header();
  const uint64_t lost = header.lost_cuda.exchange(0);
  const uint64_t dropped = header.dropped_by_cupti.exchange(0);
  if (!cuda_ || header.cuda_state == pool::CudaState::kUnused) return;
  const std::string process = names_.Describe();
  const RawTime from = std::min(cuda_complete_until_, drained_at_);
  cuda_->AddGap({from, now, lost, process + " wrote faster than the daemon read"});
  cuda_->AddGap({from, now, dropped, "CUPTI dropped records in " + process});
  cuda_->AddGap(
      {from, now, cuda_->decoder.TakeUnusable(),
       "CUPTI gave no times for work in " + process + ", as it does for unfinished work"});
  if (damaged_blocks_ > 0) {
    cuda_->AddGap({from, now, std::nullopt, process + " overwrote its probe's memory"});
  }
  const RawTime traced_since = TimeIn(header.cuda_traced_since);
  if (traced_since > cuda_->recording.since && !std::exchange(cuda_->late_start_noted, true)) {
    cuda_->AddGap({TimeIn(header.cuda_used_since), traced_since, std::nullopt,
                   "CUPTI was still being switched on in " + process});
  }
}

void ProbedProcess::NoteDeparture() {
  departed_at_ = drained_at_;
  if (!cuda_ || !IsTracingCuda()) return;
  const pool::Header& header = reader_.header();
  cuda_->AddGap(
      {std::max(TimeIn(header.cuda_delivered_until), TimeIn(header.cuda_traced_since)), drained_at_,
       std::nullopt,
       names_.Describe() + " ended without exit(), so CUPTI's last records went with it"});
}

std::optional<SourceState> ProbedProcess::State(Api api) const {
  if (api == Api::kCuda) return DescribeCudaState(reader_.header(), names_.Describe());
  if (!reader_.header().uses_nvtx) return std::nullopt;
  if (reader_.header().definitions_overflowed) {
    return SourceState{state::kDegraded,
                       names_.Describe() +
                           " gave over 256 KB of names to threads, domains and categories; later "
                           "ones are shown by number",
                       "name each once, and reuse domains"};
  }
  return SourceState{state::kWorking, names_.Describe()};
}

void ProbedProcess::DescribeOpenRanges(EventSink& sink) {
  if (nvtx_) nvtx_->decoder.DescribeUnfinished(departed_at_.value_or(drained_at_), sink);
}

}  // namespace tegraprof
