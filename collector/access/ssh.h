#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace tegraprof {

// A name that neither ssh nor a shell can take for anything else.
bool IsPlainName(std::string_view name);

// Whether the standard input is a terminal that belongs to another job, or to us.
bool IsBackgroundJob();
bool HasTerminal();

// Runs tegraprofctl on a device, through the user's own ssh and its configuration. On a terminal
// all commands share one connection, so that a password is asked for once.
class Ssh {
 public:
  enum class Input { kNone, kPassed, kTerminal };

  Ssh(std::string user, std::string host) : user_(std::move(user)), host_(std::move(host)) {}
  Ssh(const Ssh&) = delete;
  ~Ssh();

  static bool IsInstalled();

  // The command line for `tegraprofctl ARGUMENTS`. They reach the device's shell, so must be plain.
  std::vector<std::string> Command(const std::vector<std::string>& arguments, Input input);

  // Gives the output. Throws if it fails; what ssh or the device said has been printed by then.
  std::string Run(const std::vector<std::string>& arguments);

 private:
  std::vector<std::string> Login(const std::vector<std::string>& options) const;

  const std::string user_;
  const std::string host_;
  std::optional<fs::path> shared_folder_;
};

}  // namespace tegraprof
