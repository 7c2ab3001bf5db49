#include "collector/capture/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace tegraprof {
namespace {

constexpr int kCannotRun = 127;
constexpr int kSignalledStatus = 128;

std::multimap<pid_t, pid_t> ChildrenByParent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const auto pid = ParseInteger<pid_t>(entry.path().filename().native());
    const auto stat = pid ? TryReadAttribute(entry.path() / "stat") : std::nullopt;
    if (!pid || !stat) continue;
    const auto fields = Split(std::string_view(*stat).substr(stat->rfind(')') + 1), " ");
    if (fields.size() > 1) children.emplace(ParseInteger<pid_t>(fields[1]).value_or(0), *pid);
  }
  return children;
}

}  // namespace

void CheckRunnable(const std::string& program) {
  const auto error_of = [](const fs::path& file) {
    return access(file.c_str(), X_OK) != 0 ? errno : fs::is_directory(file) ? EISDIR : 0;
  };
  if (program.find('/') != std::string::npos) {
    if (const int error = error_of(program)) ThrowErrno("cannot run " + program, error);
    return;
  }
  const char* path = std::getenv("PATH");
  if (!path) return;
  for (const std::string_view folder : Split(path, ":")) {
    if (error_of(fs::path(folder) / program) == 0) return;
  }
  throw std::runtime_error("cannot run " + program + ": it is not on PATH" +
                           (error_of(program) == 0 ? "; try ./" + program : ""));
}

ChildProcess::ChildProcess(std::vector<std::string> words, Kind kind) : kind_(kind) {
  if (access(words.front().c_str(), X_OK) != 0) ThrowErrno("cannot run " + words.front());
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // Inherited as ignored, it would throw the outcome away.
  pid_ = fork();
  if (pid_ < 0) ThrowErrno("cannot start " + words.front());
  if (pid_ > 0) return;

  if (kind == Kind::kHelper) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  // A script's background jobs ignore SIGINT, which --duration relies on.
  std::signal(SIGINT, SIG_DFL);
  sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execv(arguments.front(), arguments.data());
  std::perror(arguments.front());
  _exit(kCannotRun);
}

ChildProcess::~ChildProcess() {
  if (kind_ != Kind::kHelper || outcome_) return;
  kill(pid_, SIGTERM);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

std::optional<ChildProcess::Outcome> ChildProcess::Poll() {
  int status = 0;
  if (!outcome_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    outcome_ = WIFSIGNALED(status) ? Outcome{kSignalledStatus + WTERMSIG(status), WTERMSIG(status)}
                                   : Outcome{WEXITSTATUS(status), 0};
  }
  return outcome_;
}

void ChildProcess::SignalTree(int signal) const {
  if (outcome_) return;
  auto children = ChildrenByParent();
  std::vector<pid_t> tree{pid_};
  for (size_t index = 0; index < tree.size(); ++index) {
    while (const auto child = children.extract(tree[index])) tree.push_back(child.mapped());
  }
  for (const pid_t pid : tree) kill(pid, signal);
}

}  // namespace tegraprof
