#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/unique_fd.h"

namespace tegraprof {

// While this lives, SIGINT, SIGTERM, SIGHUP and SIGCHLD arrive through a descriptor.
class SignalQueue {
 public:
  SignalQueue() {
    sigset_t signals{};
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&signals, signal);
    struct sigaction on_hangup {};
    sigaction(SIGHUP, nullptr, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Not under nohup.
    sigprocmask(SIG_BLOCK, &signals, &previous_);
    fd_ = UniqueFd(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  }
  SignalQueue(const SignalQueue&) = delete;
  ~SignalQueue() {
    while (Next()) continue;
    sigprocmask(SIG_SETMASK, &previous_, nullptr);
  }

  int descriptor() const { return fd_.get(); }

  std::optional<signalfd_siginfo> Next() const {
    signalfd_siginfo signal{};
    if (read(fd_.get(), &signal, sizeof signal) <= 0) return std::nullopt;
    return signal;
  }

 private:
  sigset_t previous_{};
  UniqueFd fd_;
};

// A terminal sends its Ctrl-C to the whole foreground group, and so to our children too.
inline bool IsCtrlC(const signalfd_siginfo& signal) {
  return signal.ssi_signo == SIGINT && signal.ssi_code == SI_KERNEL;
}

}  // namespace tegraprof
