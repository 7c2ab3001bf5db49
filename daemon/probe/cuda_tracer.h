#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/raw_time.h"
#include "daemon/probe/cupti_library.h"
#include "daemon/probe/daemon_link.h"

namespace tegraprof::probe {

// Switches CUPTI on and off with the daemon's captures, in ways that are safe for its version.
// docs/probes.md has the table. CUPTI is never finalised, which is unsafe beside running threads.
class CudaTracer {
 public:
  // Brings CUPTI in line with the control word, passes on what it has finished, and reports.
  void Follow(DaemonLink& link);
  void FlushAtExit(DaemonLink& link);

 private:
  void Load();
  void StartTracing();
  void StopTracing();
  bool Attach();
  bool EnableKernels();
  bool Check(cupti::Result result);
  void Flush(pool::Header& header, bool forced);
  void Report(DaemonLink& link) const;

  static void OnBufferRequested(uint8_t** buffer, size_t* size, size_t* max_records);
  static void OnBufferCompleted(void*, uint32_t, uint8_t* buffer, size_t, size_t valid_bytes);

  std::mutex mutex_;
  std::optional<CuptiLibrary> library_;
  pool::CudaState state_ = pool::CudaState::kUnused;
  uint32_t flags_ = 0;
  cupti::Result failure_ = cupti::kSuccess;
  std::string loader_error_;
  bool subscribed_ = false;
  bool attached_ = false;
  bool kernels_on_ = false;
  bool was_wanted_ = false;
  RawTime used_since_;
  RawTime traced_since_;
  uint32_t forced_flushes_ = 0;

  // Apart from mutex_, because CUPTI calls back from inside our calls to it.
  std::mutex buffers_mutex_;
  std::map<uint8_t*, RawTime> lent_buffers_;
};

}  // namespace tegraprof::probe
