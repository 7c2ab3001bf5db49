#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/command_line.h"
#include "base/quantities.h"
#include "collector/export/reports.h"

namespace tegraprof {

struct CaptureOptions {
  std::optional<HostPort> address;  // Unset for this machine.
  std::string host;                 // What reports call it.
  Nanos delay{};
  std::optional<Nanos> duration;
  std::vector<std::string> sources;  // Empty for all.
  std::optional<fs::path> output;
  std::set<Format> formats;
  bool force = false;
  std::vector<std::string> command;
};

// The command line as typed.
class CaptureArguments {
 public:
  explicit CaptureArguments(Program& program);

  // Throws UsageError.
  CaptureOptions Interpret() const;

 private:
  void InterpretHost(CaptureOptions& options) const;

  std::vector<std::string> hosts_;
  std::optional<std::string> delay_;
  std::optional<std::string> duration_;
  std::optional<std::string> sources_;
  std::optional<std::string> output_;
  std::optional<std::string> formats_;
  bool insecure_ = false;
  bool force_ = false;
  std::vector<std::string> command_;
};

// Throws UsageError for a name that is neither this daemon's nor any release's. A real source that
// this daemon lacks is no typing error: the capture goes on, and reports it as missing.
void CheckSourceNames(const std::vector<std::string>& chosen,
                      const std::vector<std::string>& offered);

}  // namespace tegraprof
