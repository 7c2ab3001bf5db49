#pragma once

#include "daemon/probe/tegra_privileges.h"
#include "daemon/sources/probes/probe_hub.h"

namespace tegraprof {

// `nvtx` or `cuda`: one API's share of what the probed processes write.
class ProbeSource final : public Source {
 public:
  ProbeSource(ProbeHub& hub, Api api) : hub_(hub), api_(api) {}

  std::string_view name() const override { return api_ == Api::kNvtx ? "nvtx" : "cuda"; }
  SourceState State() override;
  void Start(EventSink& sink) override { hub_.Start(api_, sink); }
  void Stop() override { hub_.Stop(api_); }
  void Poll() override { hub_.Poll(); }
  void DescribeUnfinished(EventSink& sink) override;
  void RequestRemainder(bool is_last_capture) override;
  RawTime SearchingUntil() const override { return created_at_ + 2 * pool::kDormantPeriod; }
  RawTime CompleteUntil() const override { return hub_.CompleteUntil(api_); }
  std::string WhyLate() const override;

 private:
  ProbeHub& hub_;
  const Api api_;
  const RawTime created_at_ = RawClock::Now();
  const bool on_tegra_ = probe::IsTegra();
};

}  // namespace tegraprof
