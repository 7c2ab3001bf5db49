#include "tests/board/guest/engines.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace tegraprof::board {

Engines::Engines() : device_(open("/dev/vboard", O_RDWR | O_CLOEXEC)) {
  if (device_ < 0) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot open /dev/vboard, which only the virtual board has");
  }
}

Engines::~Engines() { close(device_); }

Fence Engines::Submit(Engine engine, uint32_t queue, const Job& job) const {
  return SubmitBatch(engine, queue, {job});
}

Fence Engines::SubmitBatch(Engine engine, uint32_t queue, const std::vector<Job>& jobs) const {
  std::vector<vboard_request> requests;
  for (const Job& job : jobs) {
    if (job.after.size() > VBOARD_MAX_PREFENCES || job.duration.count() > UINT32_MAX) {
      throw std::system_error(EINVAL, std::generic_category(), "too many fences or too long a job");
    }
    vboard_request& request = requests.emplace_back();
    request.duration_us = static_cast<uint32_t>(job.duration.count());
    request.flags = job.flags;
    request.prefence_count = job.after.size();
    std::copy(job.after.begin(), job.after.end(), request.prefences);
  }
  vboard_submit submit{.engine = engine,
                       .queue = queue,
                       .count = requests.size(),
                       .requests = reinterpret_cast<uintptr_t>(requests.data())};
  Call(VBOARD_SUBMIT, &submit, "cannot submit a job");
  return requests.at(requests.size() - 1).postfence;
}

void Engines::Wait(Fence fence) const { Call(VBOARD_WAIT, &fence, "cannot wait for a fence"); }

Fence Engines::NewCpuFence() const {
  Fence fence{};
  Call(VBOARD_NEW_CPU_FENCE, &fence, "cannot make a fence");
  return fence;
}

void Engines::Signal(Fence cpu_fence) const {
  Call(VBOARD_SIGNAL, &cpu_fence, "cannot signal a fence");
}

void Engines::Call(unsigned long command, void* argument, const char* action) const {
  if (ioctl(device_, command, argument) != 0) {
    throw std::system_error(errno, std::generic_category(), action);
  }
}

}  // namespace tegraprof::board
