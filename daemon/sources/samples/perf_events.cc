#include "daemon/sources/samples/perf_events.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "daemon/sources/samples/perf_records.h"
#include "daemon/unwinder/registers.h"

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

constexpr char kOverflow[] =
    "the kernel's sample buffer overflowed; lower --sample-rate or sample_stack_size";
constexpr uint64_t kSlowestTick = 100;
constexpr size_t kSmallestRing = 128 << 10;
constexpr size_t kLargestRing = 4 << 20;
// A sample's registers and kernel frames.
constexpr size_t kSampleOverhead = 2048;

UniqueFd OpenEvent(perf_event_attr event, pid_t tid, int cpu) {
  return UniqueFd(
      static_cast<int>(syscall(SYS_perf_event_open, &event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

// "0-3,6"
std::vector<int> ParseCpuList(std::string_view list) {
  std::vector<int> cpus;
  for (const std::string_view range : Split(list, ",")) {
    const auto first = ParseInteger<uint16_t>(range.substr(0, range.find('-')));
    const auto last = ParseInteger<uint16_t>(range.substr(range.find('-') + 1));
    for (int cpu = first.value_or(0); first && last && cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

perf_event_attr CycleEvent(const SampleSettings& settings, const Focus& focus) {
  perf_event_attr event{
      .type = PERF_TYPE_HARDWARE, .size = sizeof event, .config = PERF_COUNT_HW_CPU_CYCLES};
  event.freq = 1;
  event.sample_freq = focus.sample_rate != 0 ? focus.sample_rate : settings.rate;
  event.sample_type = kSampleFields;
  event.sample_regs_user = registers::kPerfMask;
  event.sample_stack_user = settings.stack_bytes / 8 * 8;
  event.exclude_callchain_user = event.exclude_hv = event.disabled = 1;
  event.inherit = !focus.is_system_wide();
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = event.sample_id_all = 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC_RAW;
  return event;
}

std::string KernelSetting(const BoardRoot& root, const std::string& name) {
  return TryReadAttribute(root / ("proc/sys/kernel/" + name)).value_or("unknown");
}

SourceState Refused(int error, const BoardRoot& root, const Focus& focus) {
  if (error == EACCES || error == EPERM) {
    return {state::kDenied,
            fmt::format("this user may not sample {}; perf_event_paranoid is {}",
                        focus.is_system_wide() ? "the whole system" : "the command",
                        KernelSetting(root, "perf_event_paranoid")),
            fmt::format(
                "record through the system's daemon, or: sudo sysctl kernel.perf_event_paranoid={}",
                focus.is_system_wide() ? 0 : 1)};
  }
  if (error == ENOSYS)
    return {state::kAbsent, "the kernel has no perf events",
            "needs a kernel with CONFIG_PERF_EVENTS"};
  return {state::kFailed, "perf events cannot be opened: " + std::generic_category().message(error),
          error == EINVAL ? "lower --sample-rate to kernel.perf_event_max_sample_rate, which is " +
                                KernelSetting(root, "perf_event_max_sample_rate")
                          : "give --system-wide, or raise ulimit -n and -l"};
}

// The others are for sockets, and for the files that are unwound through.
size_t DescriptorsForEvents() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur / 2;
}

}  // namespace

PerfPlan PlanSampling(const SampleSettings& settings, const Focus& focus) {
  const fs::path online = settings.root / "sys/devices/system/cpu/online";
  PerfPlan plan{.cpus = ParseCpuList(TryReadAttribute(online).value_or(""))};
  if (plan.cpus.empty())
    return {{state::kAbsent, "no CPUs are listed in " + online.string(), "mount /sys there"}};
  int error = 0;
  for (const bool has_kernel : {true, false}) {
    for (const bool has_pmu : {true, false}) {
      perf_event_attr& event = plan.event = CycleEvent(settings, focus);
      event.exclude_kernel = !has_kernel;
      if (!has_pmu) {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = PERF_COUNT_SW_CPU_CLOCK;
        event.exclude_idle = 1;
      }
      if (!OpenEvent(event, focus.is_system_wide() ? -1 : 0, plan.cpus.front())) {
        error = errno;
        continue;
      }
      plan.state = {state::kWorking,
                    fmt::format("{} at {} Hz, by {}",
                                focus.is_system_wide() ? "all threads" : "the command's threads",
                                event.sample_freq,
                                has_pmu ? "CPU cycles" : "the CPU clock, since there is no PMU")};
      if (has_kernel) return plan;
      plan.state = {
          state::kDegraded,
          fmt::format("{}; time in the kernel is left out, since perf_event_paranoid is {}",
                      plan.state.reason, KernelSetting(settings.root, "perf_event_paranoid")),
          Refused(EACCES, settings.root, focus).remedy};
      return plan;
    }
  }
  return {Refused(error, settings.root, focus)};
}

void PerfEvents::Unmap::operator()(perf_event_mmap_page* page) const { munmap(page, bytes); }

PerfEvents::PerfEvents(PerfPlan& plan, const BoardRoot& root, const Focus& focus)
    : event_(plan.event),
      ring_bytes_(
          std::clamp<size_t>(std::bit_ceil(event_.sample_freq * event_.sample_stack_user / 4),
                             4 * kSmallestRing, kLargestRing)),
      rings_(plan.cpus.size()) {
  event_.disabled = 0;
  std::vector<pid_t> threads;
  if (focus.is_system_wide()) {
    threads.push_back(-1);
  } else {
    for (const LiveProcess& process : ListProcesses(root, focus)) {
      for (const Tid tid : process.threads) threads.push_back(static_cast<pid_t>(tid));
    }
  }
  size_t missed = 0;
  int error = 0;
  for (const pid_t tid : threads) {
    int failure = 0;
    for (size_t index = 0; index < rings_.size() && failure == 0; ++index)
      failure = Attach(tid, plan.cpus[index], rings_[index]);
    if (failure == 0 || failure == ESRCH) continue;
    error = failure;
    ++missed;
  }
  if (missed == 0) return;
  const SourceState refusal = Refused(error, root, focus);
  plan.state = missed == threads.size()
                   ? refusal
                   : SourceState{state::kDegraded,
                                 fmt::format("{} of the command's {} threads are not sampled: {}",
                                             missed, threads.size(), refusal.reason),
                                 refusal.remedy};
}

int PerfEvents::Attach(pid_t tid, int cpu, Ring& ring) {
  if (events_.size() >= DescriptorsForEvents()) return EMFILE;
  UniqueFd event = OpenEvent(event_, tid, cpu);
  if (!event || (ring.page && ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.owner) != 0))
    return errno;
  while (!ring.page) {
    const size_t bytes = ring_bytes_ + sysconf(_SC_PAGESIZE);
    void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (page != MAP_FAILED) {
      ring.page = {static_cast<perf_event_mmap_page*>(page), {bytes}};
      ring.owner = event.get();
    } else if (ring_bytes_ > kSmallestRing) {
      ring_bytes_ /= 2;  // A user may lock only so much.
    } else {
      return ENOMEM;
    }
  }
  events_.push_back(std::move(event));
  return 0;
}

Nanos PerfEvents::patience() const {
  const Nanos until_full =
      Nanos(1s) * static_cast<int64_t>(ring_bytes_ / (event_.sample_stack_user + kSampleOverhead)) /
      event_.sample_freq;
  return std::min<Nanos>(until_full / 4, 50ms);
}

void PerfEvents::Read(const OnRecord& on_record, const OnLoss& on_loss) {
  for (Ring& ring : rings_) {
    if (ring.page) ReadRing(ring, on_record, on_loss);
  }
}

void PerfEvents::ReadRing(Ring& ring, const OnRecord& on_record, const OnLoss& on_loss) const {
  perf_event_mmap_page& page = *ring.page;
  const std::string_view data(reinterpret_cast<const char*>(&page) + page.data_offset,
                              page.data_size);
  const auto copy = [&](uint64_t position, size_t size) {
    std::string bytes(data.substr(position % data.size(), size));
    bytes += data.substr(0, size - bytes.size());
    return bytes;
  };
  const uint64_t head = __atomic_load_n(&page.data_head, __ATOMIC_ACQUIRE);
  uint64_t tail = page.data_tail;
  // The kernel tells of a loss only with the next record, which may never come.
  if (std::exchange(ring.was_full,
                    data.size() - (head - tail) < event_.sample_stack_user + kSampleOverhead) &&
      head == tail) {
    on_loss({ring.latest, RawClock::Now(), std::nullopt, kOverflow});
  }
  while (tail < head) {
    const perf_event_header header = HeaderOf(copy(tail, sizeof(perf_event_header)));
    std::string record = copy(tail, header.size);
    tail += std::max<size_t>(header.size, sizeof header);
    const RawTime before = std::exchange(ring.latest, TimeOf(record));
    if (header.type == PERF_RECORD_LOST) {
      on_loss({before, ring.latest, LostCount(record), kOverflow});
    } else if (header.type == PERF_RECORD_THROTTLE) {
      // It lasts until the next tick, and at a low rate only ends a burst that is thinned anyway.
      if (event_.sample_freq <= kSlowestTick) continue;
      on_loss({ring.latest, ring.latest, std::nullopt,
               "the kernel throttled sampling; lower --sample-rate"});
    } else {
      on_record(std::move(record));
    }
  }
  __atomic_store_n(&page.data_tail, tail, __ATOMIC_RELEASE);
}

}  // namespace tegraprof
