#include "daemon/sources/pva/pva_source.h"

#include <fmt/format.h>

#include <utility>

#include "daemon/sources/pva/r36_task_decoder.h"

namespace tegraprof {
namespace {

constexpr auto kSwitchCheckPeriod = std::chrono::milliseconds(500);

// Longer than between two reads of an idle PVA.
constexpr auto kTroubleLasts = std::chrono::seconds(2);

}  // namespace

std::unique_ptr<PvaSource::Run> PvaSource::Plan(EventSink& sink) const {
  const BoardRoot& root = trace_settings_.root;
  auto run = std::make_unique<Run>(root, sink);
  PvaSearch search = FindPvaDevices(root);
  run->devices = std::move(search.devices);
  run->state = search.why_none;
  if (run->devices.empty()) return run;

  std::vector<std::string> names;
  for (const PvaDevice& device : run->devices) names.push_back(device.name);
  const std::string pvas = fmt::format("{}", fmt::join(names, " and "));
  const auto note_work = [&running = run->pvas] {
    for (const Pva& pva : running) pva.poller->NoteWork();
  };
  auto decoder = std::make_unique<R36TaskDecoder>(
      DecoderContext{trace_settings_.clock, run->tasks, RawClock::Now()}, settings_.profiling_level,
      sink, note_work);
  std::optional<SourceState> no_tasks = TracefsProblem(root);
  if (const auto problem = no_tasks ? std::nullopt : DecoderProblem(root, *decoder)) {
    no_tasks = {.reason = *problem, .remedy = "tasks need the PVA driver of L4T R36 (JetPack 6)"};
  }
  if (no_tasks) {
    run->state = {state::kDegraded,
                  fmt::format("load of {}, but no tasks: {}", pvas, no_tasks->reason),
                  no_tasks->remedy};
  } else {
    run->state = {state::kWorking, "tasks and load of " + pvas};
    run->decoders.push_back(std::move(decoder));
  }
  return run;
}

SourceState PvaSource::State() {
  NoEvents none;
  if (!run_) return Plan(none)->state;
  return RawClock::Now() < run_->trouble_until ? run_->trouble : run_->state;
}

void PvaSource::Start(EventSink& sink) {
  run_ = Plan(sink);
  // Tracing comes first, so that no task is stamped without its submit being seen.
  if (!run_->decoders.empty()) {
    run_->trace.emplace(trace_settings_, name(), run_->tasks, std::move(run_->decoders), sink);
  }
  for (const PvaDevice& device : run_->devices) {
    auto switches =
        std::make_unique<PvaSwitches>(device, settings_.profiling_level, trace_settings_.journal);
    Pva& pva = run_->pvas.emplace_back(Pva{{device.name, trace_settings_.clock, sink}});
    pva.switches = std::move(switches);
    pva.poller = std::make_unique<LoadPoller>(device, settings_.load_period);
  }
}

void PvaSource::Poll() {
  if (run_->trace) run_->trace->Poll();
  for (Pva& pva : run_->pvas) {
    for (const LoadReading& reading : pva.poller->TakeReadings()) pva.loads.Add(reading);
    if (const auto problem = pva.loads.TakeProblem()) NoteTrouble(*problem);
  }
  if (RawClock::Now() - run_->switches_checked_at >= kSwitchCheckPeriod) CheckSwitches();
}

void PvaSource::NoteTrouble(SourceState trouble) {
  run_->trouble = std::move(trouble);
  run_->trouble_until = RawClock::Now() + kTroubleLasts;
}

void PvaSource::CheckSwitches() {
  const RawTime last_good = std::exchange(run_->switches_checked_at, RawClock::Now());
  for (const Pva& pva : run_->pvas) {
    if (!pva.switches->Reassert()) continue;
    NoteTrouble(
        {state::kDegraded, "another program changed the PVA's profiling switches",
         "do not run Nsight Systems' PVA trace or a script that sets them during a capture"});
    run_->sink.AddGap({last_good, RawClock::Now(), std::nullopt, run_->trouble.reason});
  }
}

void PvaSource::DescribeUnfinished(EventSink& sink) {
  if (run_->trace) run_->trace->DescribeUnfinished(sink);
}

RawTime PvaSource::CompleteUntil() const {
  return run_->trace ? run_->trace->CompleteUntil() : RawTime::max();
}

}  // namespace tegraprof
