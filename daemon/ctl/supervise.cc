#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <map>
#include <thread>

#include "base/child_process.h"
#include "base/errors.h"
#include "base/local_socket.h"
#include "base/raw_time.h"
#include "base/runtime_dir.h"
#include "base/signal_queue.h"
#include "base/text.h"
#include "daemon/ctl/commands.h"

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

// How long a signal waits for a command that is still being launched.
constexpr auto kLaunchLimit = 9s;

// Helpers often end just after the program that started them.
constexpr int kStragglersMs = 200;

std::string SocketName(const std::string& token) { return '\0' + ("tegraprof-command-" + token); }

std::string OwnProgram() { return ProgramFolder() / "tegraprofctl"; }

std::vector<pid_t> Descendants() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const auto pid = ParseInteger<pid_t>(entry.path().filename().native());
    const auto stat = pid ? TryReadAttribute(entry.path() / "stat") : std::nullopt;
    if (!pid || !stat) continue;
    const auto fields = Split(std::string_view(*stat).substr(stat->rfind(')') + 1), " ");
    if (fields.size() > 1) children.emplace(ParseInteger<pid_t>(fields[1]).value_or(0), *pid);
  }
  std::vector<pid_t> tree{getpid()};
  for (size_t index = 0; index < tree.size(); ++index) {
    while (const auto child = children.extract(tree[index])) tree.push_back(child.mapped());
  }
  return {tree.begin() + 1, tree.end()};
}

void SignalDescendants(int signal) {
  for (const pid_t pid : Descendants()) kill(pid, signal);
}

// Only from the user who launched the command, and only a signal that ends it.
std::optional<int> ReceiveSignal(int listener) {
  const UniqueFd peer(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  if (!peer) return std::nullopt;
  const uid_t uid = PeerCredentials(peer.get()).uid;
  const char* sudo_uid = std::getenv("SUDO_UID");
  if (uid != getuid() && !(sudo_uid && ParseInteger<uid_t>(sudo_uid) == uid)) return std::nullopt;
  char signal = 0;
  if (recv(peer.get(), &signal, 1, 0) != 1) return std::nullopt;
  if (signal != SIGINT && signal != SIGTERM && signal != SIGKILL) return std::nullopt;
  return signal;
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
  const UniqueFd listener = ListenLocal(SocketName(token), SOCK_SEQPACKET);
  const SignalQueue signals;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::vector<std::string> words{OwnProgram(), "run"};
  words.insert(words.end(), run_arguments.begin(), run_arguments.end());
  const ChildProcess command(words, ChildProcess::Kind::kForeground);

  // Once it is asked to end, so must all be that it has started.
  bool is_ending = false;
  std::optional<int> status;
  while (ReapChildren(command.pid(), status)) {
    pollfd watched[] = {{.fd = signals.descriptor(), .events = POLLIN},
                        {.fd = listener.get(), .events = POLLIN}};
    if (poll(watched, std::size(watched), status && !is_ending ? kStragglersMs : -1) == 0) {
      fmt::print(stderr, "tegraprofctl: the command has left {} running, no longer recorded\n",
                 Counted(Descendants().size(), "process", "processes"));
      break;
    }
    while (const auto signal = signals.Next()) {
      if (signal->ssi_signo == SIGCHLD) continue;
      if (!IsCtrlC(*signal)) SignalDescendants(static_cast<int>(signal->ssi_signo));
      is_ending = true;
    }
    if (const std::optional<int> signal = ReceiveSignal(listener.get())) {
      SignalDescendants(*signal);
      is_ending = true;
    }
  }
  return status.value_or(kExitFailed);
}

void SignalSupervised(const std::string& token, const std::string& signal) {
  const char number = ParseInteger<char>(signal).value_or(0);
  for (const RawTime limit = RawClock::Now() + kLaunchLimit; RawClock::Now() < limit;) {
    if (const UniqueFd socket = ConnectLocal(SocketName(token), SOCK_SEQPACKET)) {
      send(socket.get(), &number, 1, MSG_NOSIGNAL);
      return;
    }
    std::this_thread::sleep_for(50ms);
  }
}

}  // namespace tegraprof
