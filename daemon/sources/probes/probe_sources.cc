#include "daemon/sources/probes/probe_sources.h"

namespace tegraprof {

std::string_view ProbeSource::name() const {
  if (api_ == Api::kGstreamer) return "gstreamer";
  return api_ == Api::kNvtx ? "nvtx" : "cuda";
}

SourceState ProbeSource::State() {
  if (const auto state = hub_.State(api_)) return *state;
  if (api_ == Api::kNvtx) {
    return {state::kWaiting, "no probed process uses NVTX", "tegraprofctl run -- COMMAND"};
  }
  if (api_ == Api::kGstreamer) {
    return {state::kWaiting, "no probed process uses GStreamer", "tegraprofctl run -- COMMAND"};
  }
  return {state::kWaiting, "no probed process uses CUDA",
          std::string(on_tegra_ ? "sudo " : "") + "tegraprofctl run -- COMMAND"};
}

// A forced flush gives up the times of unfinished work, which another capture may still want.
void ProbeSource::RequestRemainder(bool is_last_capture) {
  if (api_ == Api::kCuda) hub_.FlushCuda(is_last_capture);
}

std::string ProbeSource::WhyLate() const {
  if (api_ != Api::kCuda) return Source::WhyLate();
  return "CUPTI still held records: a process was stopped, or had unfinished GPU work, which is "
         "not given up while another capture runs";
}

SourceState SourceWithHostCalls::State() {
  SourceState state = kernel_->State();
  const std::string libraries = api_ == Api::kPvaCalls ? "cuPVA" : "VPI or cuDLA";
  const std::optional<SourceState> calls = hub_.State(api_);
  if (!is_running_) callers_.reset();
  if (calls && calls->state == state::kWorking) callers_ = calls->reason;
  if (!callers_) {
    if (state.delivers()) {
      state.reason += "; no " + libraries +
                      " symbol was called, so the kernel's submits, and its wake-ups in sched, tie "
                      "threads to jobs";
    }
    return state;
  }
  const std::string timed = "calls are timed at the " + libraries + " symbols in " + *callers_;
  if (state.delivers()) return {state.state, state.reason + "; " + timed, state.remedy};
  return {state::kDegraded, timed + ", but there are no jobs: " + state.reason, state.remedy};
}

void SourceWithHostCalls::Start(EventSink& sink) {
  kernel_->Start(sink);
  hub_.Start(api_, sink);
  is_running_ = true;
  callers_.reset();
}

void SourceWithHostCalls::Stop() {
  is_running_ = false;
  hub_.Stop(api_);
  kernel_->Stop();
}

void SourceWithHostCalls::Poll() {
  kernel_->Poll();
  hub_.Poll(api_);
}

void SourceWithHostCalls::DescribeUnfinished(EventSink& sink) {
  kernel_->DescribeUnfinished(sink);
  hub_.DescribeUnfinished(api_, sink);
}

}  // namespace tegraprof
