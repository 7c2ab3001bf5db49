#pragma once

#include <functional>
#include <list>

#include "base/child_process.h"
#include "collector/access/ssh.h"
#include "collector/capture/capture_options.h"
#include "link/event_loop.h"
#include "proto/tegraprof.pb.h"

namespace tegraprof {

// The user's command, under tegraprofctl's supervision here or on the device.
class LaunchedCommand {
 public:
  // With no `ssh` it runs on this machine.
  LaunchedCommand(EventLoop& loop, const LaunchOptions& options, Ssh* ssh,
                  std::function<void(const std::string&)> say);

  bool has_ended() { return process_.Poll().has_value(); }

  // Sends SIGINT. Each further call, or 10 s with none, sends the next of SIGTERM and SIGKILL.
  void End();

  // The terminal has sent its Ctrl-C to our whole process group.
  void NoteCtrlC();
  bool is_ending() const { return signals_sent_ > 0; }

  // Once it has ended.
  wire::CommandResult Result();
  bool Failed();

 private:
  std::vector<std::string> Control(const std::vector<std::string>& arguments,
                                   Ssh::Input input) const;

  const LaunchOptions& options_;
  Ssh* const ssh_;
  const std::function<void(const std::string&)> say_;
  const std::string token_;
  const bool has_remote_terminal_;
  ChildProcess process_;
  std::list<ChildProcess> messengers_;
  Timer insist_;
  size_t signals_sent_ = 0;
};

}  // namespace tegraprof
