#include "daemon/sources/probes/probe_sources.h"

namespace tegraprof {

SourceState ProbeSource::State() {
  if (const auto state = hub_.State(api_)) return *state;
  if (api_ == Api::kNvtx) {
    return {state::kWaiting, "no probed process uses NVTX", "tegraprofctl run -- COMMAND"};
  }
  return {state::kWaiting, "no probed process uses CUDA",
          std::string(on_tegra_ ? "sudo " : "") + "tegraprofctl run -- COMMAND"};
}

void ProbeSource::DescribeUnfinished(EventSink& sink) {
  if (api_ == Api::kNvtx) hub_.DescribeOpenRanges(sink);
}

// A forced flush gives up the times of unfinished work, which another capture may still want.
void ProbeSource::RequestRemainder(bool is_last_capture) {
  if (api_ == Api::kCuda) hub_.FlushCuda(is_last_capture);
}

std::string ProbeSource::WhyLate() const {
  if (api_ == Api::kNvtx) return Source::WhyLate();
  return "CUPTI still held records: a process was stopped, or had unfinished GPU work, which is "
         "not given up while another capture runs";
}

}  // namespace tegraprof
