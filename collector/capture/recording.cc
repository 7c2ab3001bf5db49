#include "collector/capture/recording.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/errors.h"
#include "collector/capture/child_process.h"
#include "collector/capture/live_status.h"

namespace tegraprof {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kNever = Clock::time_point::max();

// The daemon sends a key frame every second.
constexpr auto kSilenceLimit = 15s;

// A command that ignores one of these gets the next, after a while or another Ctrl-C.
constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGKILL};
constexpr auto kPatience = 10s;

// While this lives, the signals that end a capture arrive through a descriptor.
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

class Recording {
 public:
  Recording(const CaptureOptions& options, DaemonClient& daemon, OutputFolder& folder)
      : options_(options), daemon_(daemon), folder_(folder), status_(!options.command.empty()) {}

  RecordingOutcome Run() {
    if (options_.delay == 0s) Start();
    if (!options_.command.empty()) Launch();
    while (phase_ != Phase::kOver || (command_ && !command_->Poll())) {
      Wait();
      FollowSignals();
      FollowClock();
      if (command_ && command_->Poll()) Stop();
    }
    if (!folder_.has_capture()) {
      throw std::runtime_error(
          !heard_interrupt_ ? "the command ended before --delay had passed; nothing was recorded"
                            : "interrupted before --delay had passed; nothing was recorded");
    }
    if (command_) RecordCommandResult();
    if (write_failure_) {
      throw std::runtime_error(*write_failure_ +
                               ". What was written opens with: tegraprof-report summary " +
                               folder_.capture_file().string());
    }
    return outcome_;
  }

 private:
  enum class Phase { kDelayed, kRecording, kStopping, kOver };

  void Start() {
    wire::Frame request;
    wire::Frame origin;
    request.mutable_start_request()->mutable_sources()->Add(options_.sources.begin(),
                                                            options_.sources.end());
    const wire::Frame started = daemon_.Ask(request);
    origin.mutable_origin()->set_format(daemon_.hello().newest_format());
    origin.mutable_origin()->set_host(options_.host);
    *origin.mutable_origin()->mutable_requested_sources() = request.start_request().sources();
    folder_.AppendFrame(EncodeFrame(origin));
    phase_ = Phase::kRecording;
    heard_at_ = Clock::now();
    if (options_.duration) stop_at_ = heard_at_ + *options_.duration;
    status_.Say(fmt::format("Recording {} to {}{}", options_.host, folder_.path().string(),
                            options_.command.empty() ? "; Ctrl-C ends it" : ""));
    Keep(started);
    Converse([] {});
  }

  void Launch() {
    std::vector<std::string> words{ProgramFolder() / "tegraprofctl", "run", "--"};
    words.insert(words.end(), options_.command.begin(), options_.command.end());
    command_.emplace(words, ChildProcess::Kind::kUsers);
  }

  void Stop() {
    if (phase_ == Phase::kDelayed) phase_ = Phase::kOver;
    if (phase_ != Phase::kRecording) return;
    wire::Frame request;
    request.mutable_stop_request();
    daemon_.Send(request);
    phase_ = Phase::kStopping;
  }

  bool Listening() const { return phase_ == Phase::kRecording || phase_ == Phase::kStopping; }

  void Wait() {
    const auto now = Clock::now();
    const auto next = std::min({now + 1s, phase_ == Phase::kDelayed ? start_at_ : kNever,
                                phase_ == Phase::kRecording ? stop_at_ : kNever});
    pollfd watched[] = {{.fd = signals_.descriptor(), .events = POLLIN},
                        {.fd = Listening() ? daemon_.descriptor() : -1, .events = POLLIN}};
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(std::max(next, now) - now);
    poll(watched, std::size(watched), static_cast<int>(timeout.count()));
    if (watched[1].revents != 0) {
      heard_at_ = Clock::now();
      Converse([this] { daemon_.Receive(); });
    } else if (Listening() && now - heard_at_ > kSilenceLimit) {
      CutShort(
          fmt::format("{} has been silent for {}", options_.host, FormatDuration(kSilenceLimit)));
    }
  }

  template <typename Receive>
  void Converse(const Receive& receive) {
    try {
      receive();
      while (const std::optional<wire::Frame> frame = daemon_.Next()) Keep(*frame);
    } catch (const std::runtime_error& error) {
      CutShort(error.what());
    }
  }

  void Keep(const wire::Frame& frame) {
    Append(daemon_.last_frame());
    status_.Note(frame);
    if (!frame.has_stopped()) return;
    phase_ = Phase::kOver;
    if (!frame.stopped().reason().empty()) CutShort(frame.stopped().reason());
  }

  void Append(std::string_view frame) {
    try {
      if (!write_failure_) folder_.AppendFrame(frame);
    } catch (const std::system_error& error) {
      write_failure_ = error.what();
      CutShort(error.what());
    }
  }

  // A launched command runs on to its own end.
  void CutShort(const std::string& reason) {
    shutdown(daemon_.descriptor(), SHUT_RDWR);
    phase_ = Phase::kOver;
    if (!std::exchange(outcome_.cut_short, true)) status_.Say("The capture ended early: " + reason);
  }

  void FollowSignals() {
    while (const std::optional<signalfd_siginfo> signal = signals_.Next()) {
      if (signal->ssi_signo == SIGCHLD) continue;
      const bool is_repeated = std::exchange(heard_interrupt_, true);
      if (command_ && !command_->Poll()) {
        // The terminal has sent its Ctrl-C to the command too.
        const bool has_heard = signal->ssi_code == SI_KERNEL && ending_signals_sent_ == 0;
        EndCommand(has_heard);
      } else if (phase_ == Phase::kStopping && is_repeated && signal->ssi_code == SI_KERNEL) {
        CutShort("interrupted while the last events were arriving");
      } else {
        Stop();
      }
    }
  }

  void FollowClock() {
    const auto now = Clock::now();
    if (phase_ == Phase::kDelayed && now >= start_at_) Start();
    if (now >= stop_at_) Stop();
    // The capture stops first, so that CUPTI has flushed when the signal comes.
    const bool time_is_up = now >= stop_at_ && phase_ == Phase::kOver && ending_signals_sent_ == 0;
    if (command_ && !command_->Poll() && (time_is_up || now >= insist_at_)) EndCommand(false);
  }

  void EndCommand(bool has_heard) {
    const int signal =
        kEndingSignals[std::min(ending_signals_sent_++, std::size(kEndingSignals) - 1)];
    if (signal != SIGINT) {
      status_.Say(fmt::format("The command has not ended; sending {}",
                              signal == SIGTERM ? "SIGTERM" : "SIGKILL"));
    }
    if (!has_heard) command_->SignalTree(signal);
    insist_at_ = Clock::now() + kPatience;
  }

  void RecordCommandResult() {
    const auto [exit_status, signal] = *command_->Poll();
    const bool interrupted = ending_signals_sent_ > 0 || heard_interrupt_;
    wire::Frame frame;
    wire::CommandResult& result = *frame.mutable_command_result();
    result.set_program(options_.command.front());
    result.set_exit_status(exit_status);
    result.set_signal(signal);
    result.set_interrupted(interrupted);
    Append(EncodeFrame(frame));
    const bool ended_as_asked =
        interrupted && std::ranges::count(kEndingSignals, exit_status - 128) > 0;
    outcome_.command_failed = exit_status != 0 && !ended_as_asked;
  }

  const CaptureOptions& options_;
  DaemonClient& daemon_;
  OutputFolder& folder_;
  LiveStatus status_;
  const SignalQueue signals_;
  std::optional<ChildProcess> command_;
  Phase phase_ = Phase::kDelayed;
  const Clock::time_point start_at_ = Clock::now() + options_.delay;
  Clock::time_point stop_at_ = kNever;
  Clock::time_point insist_at_ = kNever;
  Clock::time_point heard_at_;
  size_t ending_signals_sent_ = 0;
  bool heard_interrupt_ = false;
  std::optional<std::string> write_failure_;
  RecordingOutcome outcome_;
};

}  // namespace

RecordingOutcome Record(const CaptureOptions& options, DaemonClient& daemon, OutputFolder& folder) {
  return Recording(options, daemon, folder).Run();
}

}  // namespace tegraprof
