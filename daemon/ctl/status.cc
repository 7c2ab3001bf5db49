#include <fmt/format.h>

#include "base/quantities.h"
#include "base/text.h"
#include "daemon/ctl/commands.h"
#include "daemon/ctl/daemon_client.h"

namespace tegraprof {
namespace {

std::string DescribeHost(const wire::Host& host) {
  std::vector<std::string> facts;
  if (!host.model().empty()) facts.push_back(host.model());
  if (!host.l4t().empty()) facts.push_back("L4T " + host.l4t());
  if (host.known_power_mode_case() == wire::Host::kPowerMode) {
    facts.push_back(fmt::format("power mode {}", host.power_mode()));
  }
  return facts.empty() ? host.name() : fmt::format("{} ({})", host.name(), fmt::join(facts, ", "));
}

}  // namespace

void PrintStatus() {
  wire::Frame request;
  request.mutable_status_request();
  const DaemonAnswer answer = AskDaemon(request);
  const wire::KeyFrame& status = answer.frame.key_frame();

  fmt::print("tegraprofd {} on {}\n", Printable(status.host().daemon_version()),
             Printable(DescribeHost(status.host())));
  fmt::print("{}; clock error {}\n\n",
             status.captures() == 0
                 ? "Idle"
                 : Counted(status.captures(), "capture", "captures") + " running",
             FormatDuration(Nanos(status.clock_error())));
  for (const wire::SourceState& source : status.sources()) {
    fmt::print("{:<11}{:<10}{}\n", Printable(source.source()), Printable(source.state()),
               Printable(source.reason()));
    if (!source.remedy().empty()) fmt::print("{:21}-> {}\n", "", Printable(source.remedy()));
  }
  if (!answer.hello.may_record()) fmt::print("\nFor the reasons: sudo tegraprofctl status\n");
}

}  // namespace tegraprof
