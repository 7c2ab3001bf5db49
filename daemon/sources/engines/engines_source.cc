#include "daemon/sources/engines/engines_source.h"

#include <fmt/format.h>

#include "daemon/sources/engines/dla_decoder.h"
#include "daemon/sources/engines/host1x_decoder.h"

namespace tegraprof {

std::unique_ptr<EnginesSource::Run> EnginesSource::Plan(EventSink& sink) const {
  auto run = std::make_unique<Run>(settings_.root);
  if (const auto problem = TracefsProblem(settings_.root)) {
    run->state = *problem;
    return run;
  }
  std::vector<std::string> found;
  std::vector<std::string> problems;
  const auto consider = [&](std::string_view marker, const std::string& engines,
                            std::unique_ptr<TraceDecoder> decoder) {
    if (!HasTraceSystem(settings_.root, marker)) return;
    if (const auto problem = DecoderProblem(settings_.root, *decoder)) {
      problems.push_back(fmt::format("no {} jobs: {}", engines, *problem));
    } else {
      found.push_back(engines);
      run->decoders.push_back(std::move(decoder));
    }
  };
  const DecoderContext context{settings_.clock, run->tasks, RawClock::Now()};
  consider("nvdla_ftrace", "DLA", std::make_unique<DlaDecoder>(context, run->syncpoints, sink));
  consider("tegra/job_submit", "VIC, NVENC, NVDEC, OFA and NVJPG",
           std::make_unique<Host1xDecoder>(context, run->syncpoints, sink));

  if (!problems.empty()) {
    run->state = {found.empty() ? state::kFailed : state::kDegraded,
                  fmt::format("{}", fmt::join(problems, "; ")),
                  "this driver differs from L4T R36's; please report it with its format files"};
  } else if (found.empty()) {
    run->state = {state::kAbsent, "the kernel has no tegra or nvdla_ftrace job events",
                  "needs a Jetson with JetPack 6 or later, and its tegra-drm driver loaded"};
  } else {
    run->state = {state::kWorking, fmt::format("{} jobs", fmt::join(found, ", "))};
    if (found.size() == 1) run->state.reason += "; no driver of the other engines is loaded";
  }
  return run;
}

SourceState EnginesSource::State() {
  NoEvents none;
  return run_ ? run_->state : Plan(none)->state;
}

void EnginesSource::Start(EventSink& sink) {
  run_ = Plan(sink);
  if (run_->decoders.empty()) return;
  run_->trace.emplace(settings_, name(), run_->tasks, std::move(run_->decoders), sink);
}

void EnginesSource::Poll() {
  if (run_->trace) run_->trace->Poll();
}

void EnginesSource::DescribeUnfinished(EventSink& sink) {
  if (run_->trace) run_->trace->DescribeUnfinished(sink);
}

RawTime EnginesSource::CompleteUntil() const {
  return run_->trace ? run_->trace->CompleteUntil() : RawTime::max();
}

}  // namespace tegraprof
