#include "daemon/sources/samples/samples_source.h"

#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "daemon/sources/samples/sampler.h"

namespace tegraprof {
namespace {

constexpr int kReaderNiceness = -15;

}  // namespace

PerfPlan SamplesSource::Plan() const {
  if (access(unwinder_.c_str(), X_OK) == 0) return PlanSampling(settings_, focus_);
  return {{state::kAbsent, unwinder_.string() + " is missing", "install tegraprofd again"}};
}

void SamplesSource::Start(EventSink& sink) {
  sink_ = &sink;
  PerfPlan plan = Plan();
  complete_until_ = RawClock::Now();
  if (plan.state.delivers())
    sampler_ = std::make_shared<Sampler>(settings_.root, focus_, plan, unwinder_);
  state_ = plan.state;
  if (!state_.delivers()) return sampler_.reset();
  std::thread([sampler = sampler_] {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    pthread_setname_np(pthread_self(), "sampler");
    // Where allowed, so that the rings are emptied even among a thousand busy threads.
    setpriority(PRIO_PROCESS, gettid(), kReaderNiceness);
    sampler->Run();
  }).detach();
}

void SamplesSource::Stop() {
  if (sampler_) sampler_->Cancel();
  sampler_.reset();
  sink_ = nullptr;
}

void SamplesSource::Poll() {
  if (!sampler_) return;
  const SamplerOutput output = sampler_->TakeOutput();
  for (const StackSample& sample : output.samples) {
    const unwinding::Stack& stack = sample.stack;
    const Arg args[] = {{arg::kCpu, uint64_t{sample.cpu}},
                        {arg::kStack, stack.frames()},
                        {arg::kCutShort, stack.cut_short()}};
    sink_->Add({"samples", role::kSample, Scope::kThread, sample.task, {}, true},
               {.kind = EventKind::kInstant,
                .name = stack.leaf(),
                .start = sample.time,
                .args = {args, stack.cut_short().empty() ? 2U : 3U}});
  }
  for (const Gap& gap : output.gaps) sink_->AddGap(gap);
  complete_until_ = output.complete_until;
  if (output.failure) throw std::runtime_error(*output.failure);
}

}  // namespace tegraprof
