#pragma once

#include <optional>

#include "base/unique_fd.h"
#include "daemon/sources/probes/cuda_decoder.h"
#include "daemon/sources/probes/nvtx_decoder.h"

namespace tegraprof {

enum class Api : uint8_t { kNvtx, kCuda };

// Where one API's events go while its source runs.
struct Recording {
  EventSink& sink;
  RawTime since;
};

// One process whose pool the daemon holds.
class ProbedProcess {
 public:
  // Throws if `memory` is no pool.
  ProbedProcess(const BoardRoot& root, Timebase& clock, Pid pid, int memory);

  // Starts decoding an API's records or, given null, discarding them.
  void Record(Api api, const Recording* recording);
  void SetControl(uint32_t control) { reader_.header().control = control; }
  void RequestForcedFlush() { ++reader_.header().forced_flush_requests; }

  // Returns the work that it took, in bytes of records.
  size_t Drain();
  size_t held_bytes() const {
    return names_.held_bytes() + (nvtx_ ? nvtx_->decoder.held_bytes() : 0);
  }

  // The process has closed its socket, by ending or otherwise, and has just been drained.
  void NoteDeparture();
  std::optional<RawTime> departed_at() const { return departed_at_; }

  // Null if the process does not use the API.
  std::optional<SourceState> State(Api api) const;

  void DescribeOpenRanges(EventSink& sink);

  // All that ended before this has been drained.
  RawTime CompleteUntil(Api api) const {
    return api == Api::kCuda ? cuda_complete_until_ : drained_at_;
  }

 private:
  template <typename Decoder>
  struct Output {
    Decoder decoder;
    Recording recording;
    bool late_start_noted = false;

    // An empty interval or a count of 0 is no gap.
    void AddGap(const Gap& gap);
  };

  void Decode(RecordBatch& batch, RawTime now);
  void ReportNvtxLosses(RawTime now);
  void ReportCudaLosses(RawTime now);
  bool IsTracingCuda() const;

  Timebase& clock_;
  PoolReader reader_;
  ProcessNames names_;
  const RawTime arrived_at_ = RawClock::Now();
  RawTime dormant_until_;
  std::optional<RawTime> departed_at_;
  std::optional<Output<NvtxDecoder>> nvtx_;
  std::optional<Output<CudaDecoder>> cuda_;
  RawTime drained_at_;
  RawTime cuda_complete_until_;
  uint64_t damaged_blocks_ = 0;
};

}  // namespace tegraprof
