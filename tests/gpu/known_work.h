// The work that the GPU check profiles, written once for the real CUDA runtime and the stand-in.
// It leaves an account of itself for gpu-checker, in lines of tab-separated fields:
//
//   work   KIND NAME CALL STREAM BYTES IN_GRAPH IS_WARM_UP EVENT_NS
//   range  NAME
//   waits  COUNT
//
// Work of one name is listed in the order it runs. STREAM is 0 or 1. EVENT_NS is the time between
// CUDA events around it, or 0 if it was not timed. The first range encloses all but the warm-up.

#ifndef TESTS_GPU_KNOWN_WORK_H_
#define TESTS_GPU_KNOWN_WORK_H_

#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <thread>

namespace gpu_check {

// Each is a kernel `void Name(unsigned long nanoseconds)` that runs for that long.
enum class Kernel { kWarmUp, kGate, kTimed, kSide, kNode };
inline constexpr const char* kKernelNames[] = {"WarmUp", "Gate", "Timed", "Side", "Node"};

enum class Direction { kToDevice, kOnDevice, kToHost };

inline constexpr int kStreamCount = 2;
inline constexpr int kEventCount = 8;
inline constexpr size_t kLargestCopy = size_t{4} << 20;

// Streams and events are named by index. Failures throw.
class Gpu {
 public:
  virtual ~Gpu() = default;
  virtual void Launch(Kernel kernel, uint64_t nanoseconds, int stream) = 0;
  virtual void Copy(Direction direction, size_t bytes, int stream) = 0;
  virtual void Fill(size_t bytes, int stream) = 0;
  virtual void Record(int event, int stream) = 0;
  virtual void MakeStreamWait(int stream, int event) = 0;
  virtual void Synchronize(int stream) = 0;
  virtual float MillisecondsBetween(int first_event, int second_event) = 0;
  virtual void BeginGraph(int stream) = 0;
  virtual void EndGraphAndLaunch(int stream, int launches) = 0;
};

class KnownWork {
 public:
  KnownWork(Gpu& gpu, const std::string& account_path) : gpu_(gpu), account_(account_path) {
    if (!account_) throw std::runtime_error("cannot write " + account_path);
  }

  // Warms up at once, and does the rest at `start`, so that a capture can begin between the two.
  void Run(std::chrono::steady_clock::time_point start) {
    gpu_.Launch(Kernel::kWarmUp, 100'000, 0);
    NoteKernel(Kernel::kWarmUp, 0);
    gpu_.Synchronize(0);
    std::this_thread::sleep_until(start);

    InRange("known work", [this] {
      // Keeps the range's ends clear of the work by more than any error between the clocks.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      InRange("timed kernels", [this] { RunTimedKernels(); });
      InRange("two streams", [this] { RunOnTwoStreams(); });
      InRange("graph", [this] { RunGraph(); });
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    account_ << "waits\t" << waits_ << '\n';
    if (!account_.flush()) throw std::runtime_error("cannot write the account");
  }

 private:
  void RunTimedKernels() {
    static constexpr uint64_t kLengths[] = {200'000, 1'000'000, 5'000'000, 20'000'000};
    constexpr int kCount = std::size(kLengths);
    static_assert(2 * kCount <= kEventCount);
    // The rest queues up behind this, so that the events time the GPU and not our launching.
    gpu_.Launch(Kernel::kGate, 200'000'000, 0);
    NoteKernel(Kernel::kGate, 0);
    for (int i = 0; i < kCount; ++i) {
      gpu_.Record(2 * i, 0);
      gpu_.Launch(Kernel::kTimed, kLengths[i], 0);
      gpu_.Record(2 * i + 1, 0);
    }
    Synchronize(0);
    for (int i = 0; i < kCount; ++i) {
      NoteKernel(Kernel::kTimed, 0, gpu_.MillisecondsBetween(2 * i, 2 * i + 1));
    }
  }

  void RunOnTwoStreams() {
    gpu_.Fill(kLargestCopy, 0);
    Note("fill", "Memset", "cudaMemsetAsync", 0, kLargestCopy);
    Copy(Direction::kToDevice, "Memcpy HtoD", kLargestCopy, 0);
    Copy(Direction::kOnDevice, "Memcpy DtoD", kLargestCopy / 2, 0);
    gpu_.Record(0, 0);
    gpu_.MakeStreamWait(1, 0);
    for (int i = 0; i < 100; ++i) {
      gpu_.Launch(Kernel::kSide, 20'000, 1);
      NoteKernel(Kernel::kSide, 1);
    }
    Copy(Direction::kToHost, "Memcpy DtoH", kLargestCopy / 4, 1);
    Synchronize(1);
  }

  // Kernels only: a driver may turn a graph's copies and fills into kernels of its own.
  void RunGraph() {
    constexpr int kNodes = 3;
    constexpr int kLaunches = 2;
    gpu_.BeginGraph(0);
    for (int i = 0; i < kNodes; ++i) gpu_.Launch(Kernel::kNode, 300'000, 0);
    gpu_.EndGraphAndLaunch(0, kLaunches);
    for (int i = 0; i < kNodes * kLaunches; ++i) NoteKernel(Kernel::kNode, 0);
    Synchronize(0);
  }

  template <typename Body>
  void InRange(const char* name, Body body) {
    account_ << "range\t" << name << '\n';
    nvtxRangePushA(name);
    body();
    nvtxRangePop();
  }

  void Copy(Direction direction, const char* name, size_t bytes, int stream) {
    gpu_.Copy(direction, bytes, stream);
    Note("copy", name, "cudaMemcpyAsync", stream, bytes);
  }

  void Synchronize(int stream) {
    gpu_.Synchronize(stream);
    ++waits_;
  }

  void NoteKernel(Kernel kernel, int stream, double milliseconds = 0) {
    const bool in_graph = kernel == Kernel::kNode;
    Note("kernel", kKernelNames[static_cast<int>(kernel)] + std::string("(unsigned long)"),
         in_graph ? "cudaGraphLaunch" : "cudaLaunchKernel", stream, 0, in_graph,
         kernel == Kernel::kWarmUp, static_cast<int64_t>(milliseconds * 1e6));
  }

  void Note(const char* kind, const std::string& name, const char* call, int stream, size_t bytes,
            bool in_graph = false, bool is_warm_up = false, int64_t event_ns = 0) {
    account_ << "work\t" << kind << '\t' << name << '\t' << call << '\t' << stream << '\t' << bytes
             << '\t' << in_graph << '\t' << is_warm_up << '\t' << event_ns << '\n';
  }

  Gpu& gpu_;
  std::ofstream account_;
  int waits_ = 0;
};

}  // namespace gpu_check

#endif  // TESTS_GPU_KNOWN_WORK_H_
