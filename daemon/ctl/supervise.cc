#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "base/child_process.h"
#include "base/errors.h"
#include "base/local_socket.h"
#include "base/processes.h"
#include "base/runtime_dir.h"
#include "base/signal_queue.h"
#include "base/text.h"
#include "daemon/ctl/commands.h"
#include "proto/supervision.h"

namespace tegraprof {
namespace {

using namespace supervision;

constexpr int kAttendantLimitMs = 60'000;
constexpr int kConnectPeriodMs = 10;

// Helpers often end just after the program that started them.
constexpr int kStragglersMs = 200;

std::string SocketName(const std::string& token) { return '\0' + ("tegraprof-command-" + token); }

std::string OwnProgram() { return ProgramFolder() / "tegraprofctl"; }

std::vector<pid_t> Descendants() {
  const std::vector<pid_t> tree = ProcessTree("/proc", getpid());
  return {tree.begin() + 1, tree.end()};
}

void SignalDescendants(int signal) {
  for (const pid_t pid : Descendants()) kill(pid, signal);
}

// Only the user who launched the command. Null if none comes, or a signal comes first.
UniqueFd AwaitAttendant(const std::string& token, const SignalQueue& signals) {
  const UniqueFd listener = ListenLocal(SocketName(token), SOCK_STREAM);
  const char* sudo_uid = std::getenv("SUDO_UID");
  while (true) {
    pollfd watched[] = {{.fd = signals.descriptor(), .events = POLLIN},
                        {.fd = listener.get(), .events = POLLIN}};
    if (poll(watched, std::size(watched), kAttendantLimitMs) == 0 || signals.Next()) return {};
    UniqueFd peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const uid_t uid = PeerCredentials(peer.get()).uid;
    if (uid == getuid() || (sudo_uid && ParseInteger<uid_t>(sudo_uid) == uid)) return peer;
  }
}

void Tell(const UniqueFd& attendant, const std::string& word) {
  const std::string line = word + '\n';
  send(attendant.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

// A collector that has gone is a hang-up.
char Hear(const UniqueFd& attendant) {
  char order = SIGHUP;
  recv(attendant.get(), &order, 1, 0);
  return order;
}

// False at the end of the input.
bool Pass(int from, int to) {
  std::array<char, 256> bytes;
  const ssize_t count = read(from, bytes.data(), bytes.size());
  return count > 0 && write(to, bytes.data(), count) == count;
}

// Sets `status` when `command` is among those that have ended. False once no child is left.
bool ReapChildren(pid_t command, std::optional<int>& status) {
  int raw = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &raw, WNOHANG)) > 0) {
    if (pid == command)
      status = WIFSIGNALED(raw) ? kSignalledStatus + WTERMSIG(raw) : WEXITSTATUS(raw);
  }
  return pid == 0;
}

}  // namespace

int Launch(const std::string& token, bool with_sudo, const std::vector<std::string>& encoded) {
  std::vector<std::string> arguments;
  for (const std::string& word : encoded) {
    const auto decoded = word.starts_with('x') ? FromHex(word.substr(1)) : std::nullopt;
    if (!decoded) throw UsageError("launch is for tegraprof-collect; you want: run -- COMMAND");
    arguments.push_back(*decoded);
  }
  if (!with_sudo || geteuid() == 0) return Supervise(token, arguments);
  std::vector<std::string> words{"sudo", "--", OwnProgram(), "supervise", token, "--"};
  for (const std::string& variable : VariablesToKeepUnderSudo())
    words.push_back("--env=" + variable);
  words.insert(words.end(), arguments.begin(), arguments.end());
  return Execute(words);
}

int Supervise(const std::string& token, const std::vector<std::string>& run_arguments) {
  const SignalQueue signals;
  UniqueFd attendant = AwaitAttendant(token, signals);
  Tell(attendant, fmt::format("{}{} {}", kRoot, getpid(), PidNamespace("/proc/self")));
  Tell(attendant, kReady);
  if (Hear(attendant) != kGo) return kExitFailed;

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::vector<std::string> words{OwnProgram(), "run"};
  words.insert(words.end(), run_arguments.begin(), run_arguments.end());
  const ChildProcess command(words, ChildProcess::Kind::kForeground);

  // Once it is asked to end, so must all be that it has started.
  bool is_ending = false;
  std::optional<int> status;
  while (ReapChildren(command.pid(), status)) {
    pollfd watched[] = {{.fd = signals.descriptor(), .events = POLLIN},
                        {.fd = attendant.get(), .events = POLLIN}};
    if (poll(watched, std::size(watched), status && !is_ending ? kStragglersMs : -1) == 0) {
      fmt::print(stderr, "tegraprofctl: the command has left {} running, no longer recorded\n",
                 Counted(Descendants().size(), "process", "processes"));
      break;
    }
    while (const auto signal = signals.Next()) {
      if (signal->ssi_signo == SIGCHLD) continue;
      IsCtrlC(*signal) ? Tell(attendant, kInterrupted)
                       : SignalDescendants(static_cast<int>(signal->ssi_signo));
      is_ending = true;
    }
    if (watched[1].revents == 0) continue;
    const char signal = Hear(attendant);
    if (signal == SIGHUP) attendant = UniqueFd();
    SignalDescendants(signal);
    is_ending = true;
  }
  Tell(attendant, kEnded + std::to_string(status.value_or(kExitFailed)));
  return status.value_or(kExitFailed);
}

int Attend(const std::string& token) {
  // sudo may be waiting for a password. Input before the supervisor is ready can only be its end.
  UniqueFd supervisor;
  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
       !(supervisor = ConnectLocal(SocketName(token), SOCK_STREAM));) {
    if (poll(&input, 1, kConnectPeriodMs) != 0) return kExitFailed;
  }
  std::signal(SIGPIPE, SIG_IGN);
  while (true) {
    pollfd watched[] = {{.fd = supervisor.get(), .events = POLLIN},
                        {.fd = STDIN_FILENO, .events = POLLIN}};
    poll(watched, std::size(watched), -1);
    const bool passed = watched[0].revents != 0 ? Pass(supervisor.get(), STDOUT_FILENO)
                                                : Pass(STDIN_FILENO, supervisor.get());
    if (!passed) return kExitDone;
  }
}

}  // namespace tegraprof
