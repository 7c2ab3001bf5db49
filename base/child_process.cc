#include "base/child_process.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"

namespace tegraprof {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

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

int Execute(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  const int error = errno;
  fmt::print(stderr, "{}: cannot run {}: {}\n", program_invocation_short_name,
             Printable(words.front()), std::strerror(error));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

ChildProcess::ChildProcess(const std::vector<std::string>& words, Kind kind, Streams streams)
    : kind_(kind) {
  CheckRunnable(words.front());
  std::signal(SIGCHLD, SIG_DFL);  // Inherited as ignored, it would throw the status away.
  pid_ = fork();
  if (pid_ < 0) ThrowErrno("cannot start " + words.front());
  if (pid_ > 0) return;

  if (kind == Kind::kBackground) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  dup2(streams.input, STDIN_FILENO);
  dup2(streams.output, STDOUT_FILENO);
  dup2(streams.errors, STDERR_FILENO);
  // A script's background jobs ignore SIGINT, which --duration relies on.
  std::signal(SIGINT, SIG_DFL);
  sigset_t none{};
  if (kind != Kind::kShielded) sigprocmask(SIG_SETMASK, &none, nullptr);
  _exit(Execute(words));
}

ChildProcess::~ChildProcess() {
  if (kind_ != Kind::kBackground) return;
  Signal(SIGTERM);
  Signal(SIGCONT);
  Wait();
}

std::optional<int> ChildProcess::Poll() { return Reap(WNOHANG); }
int ChildProcess::Wait() { return Reap(0).value_or(kExitFailed); }

std::optional<int> ChildProcess::Reap(int flags) {
  int status = 0;
  if (!status_ && TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) == pid_) {
    status_ = WIFSIGNALED(status) ? kSignalledStatus + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

void ChildProcess::Signal(int signal) const {
  if (!status_) kill(pid_, signal);
}

}  // namespace tegraprof
