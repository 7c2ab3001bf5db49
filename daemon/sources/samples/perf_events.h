#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <memory>
#include <vector>

#include "daemon/sources/focus.h"

namespace tegraprof {

struct SampleSettings {
  BoardRoot root;
  uint32_t rate;
  uint32_t stack_bytes;
  bool commands_by_cpu;  // Sample whole CPUs and keep the command's share, where that is allowed.
};

// How this machine lets the daemon sample, as found by trying.
struct PerfPlan {
  SourceState state;
  perf_event_attr event{};
  std::vector<int> cpus;
  uint32_t rate = 0;

  bool follows_threads() const { return event.inherit; }
};

// Samples nothing.
PerfPlan PlanSampling(const SampleSettings& settings, const Focus& focus);

// The kernel's sampling events, and the ring of each CPU that they write to.
class PerfEvents {
 public:
  using OnRecord = std::function<void(std::string record)>;
  using OnLoss = std::function<void(const Gap&)>;

  // Begins sampling. Changes the plan's state if the kernel refuses any of it.
  PerfEvents(PerfPlan& plan, const BoardRoot& root, const Focus& focus);

  void Read(const OnRecord& on_record, const OnLoss& on_loss);
  // Between reads, for the rings to stay well short of full.
  Nanos patience() const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };
  struct Ring {
    int cpu;
    uint64_t period;
    int owner = -1;
    std::unique_ptr<perf_event_mmap_page, Unmap> page;
    RawTime latest = RawClock::Now();
    bool was_full = false;
  };

  // Returns the errno, or 0.
  int Attach(pid_t tid, Ring& ring);
  void ReadRing(Ring& ring, const OnRecord& on_record, const OnLoss& on_loss) const;

  perf_event_attr event_;
  const uint32_t rate_;
  size_t ring_bytes_;
  std::vector<UniqueFd> events_;
  std::vector<Ring> rings_;
};

}  // namespace tegraprof
