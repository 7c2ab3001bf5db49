#include "collector/access/ssh.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/child_process.h"
#include "base/errors.h"
#include "base/text.h"

namespace tegraprof {
namespace {

constexpr int kSshFailed = 255;
constexpr int kNotFound = 127;
constexpr char kSharedSocketName[] = "ssh";

bool IsPlainWord(std::string_view word) {
  return std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) ||
           std::string_view("._-@:").find(c) != std::string_view::npos;
  });
}

UniqueFd MakeMemoryFile() {
  UniqueFd file(memfd_create("ssh", MFD_CLOEXEC));
  if (!file) ThrowErrno("cannot make room for the output of ssh");
  return file;
}

std::string Contents(const UniqueFd& file) {
  return ReadFile(fmt::format("/proc/self/fd/{}", file.get()));
}

}  // namespace

bool IsPlainName(std::string_view name) {
  return !name.empty() && !name.starts_with('-') && IsPlainWord(name);
}

bool IsBackgroundJob() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

bool HasTerminal() { return isatty(STDIN_FILENO) && !IsBackgroundJob(); }

bool Ssh::IsInstalled() {
  try {
    CheckRunnable("ssh");
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

Ssh::~Ssh() {
  if (!shared_folder_) return;
  std::error_code ignored;
  try {
    if (fs::exists(*shared_folder_ / kSharedSocketName, ignored)) {
      ChildProcess(Login({"-q", "-O", "exit"}), ChildProcess::Kind::kBackground).Wait();
    }
  } catch (const std::runtime_error&) {
    // ControlPersist ends it in any case.
  }
  fs::remove_all(*shared_folder_, ignored);
}

std::vector<std::string> Ssh::Login(const std::vector<std::string>& options) const {
  // A link may be down for five minutes without ending a command.
  std::vector<std::string> words{"ssh",
                                 "-oConnectTimeout=10",
                                 "-oServerAliveInterval=10",
                                 "-oServerAliveCountMax=30",
                                 "-oRemoteCommand=none",
                                 "-oClearAllForwardings=yes"};
  if (shared_folder_) {
    words.insert(words.end(), {"-oControlMaster=auto", "-oControlPersist=60",
                               "-oControlPath=" + (*shared_folder_ / kSharedSocketName).string()});
  } else {
    words.emplace_back("-oBatchMode=yes");
  }
  words.insert(words.end(), options.begin(), options.end());
  if (!user_.empty()) words.insert(words.end(), {"-l", user_});
  words.insert(words.end(), {"--", host_});
  return words;
}

std::vector<std::string> Ssh::Command(const std::vector<std::string>& arguments, Input input) {
  if (!std::all_of(arguments.begin(), arguments.end(), IsPlainWord)) {
    throw std::logic_error("an argument for ssh is not plain");
  }
  if (HasTerminal() && !shared_folder_) shared_folder_ = MakeSocketFolder();
  std::vector<std::string> words = input == Input::kTerminal
                                       ? Login({"-t", "-oLogLevel=QUIET"})
                                       : Login({input == Input::kNone ? "-nT" : "-T"});
  words.emplace_back("tegraprofctl");
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::string Ssh::Run(const std::vector<std::string>& arguments) {
  const UniqueFd output = MakeMemoryFile();
  const UniqueFd errors = MakeMemoryFile();
  const int status = ChildProcess(Command(arguments, Input::kNone), ChildProcess::Kind::kForeground,
                                  {STDIN_FILENO, output.get(), errors.get()})
                         .Wait();
  const std::string said = Contents(errors);
  for (const std::string_view line : Split(said, "\r\n"))
    fmt::print(stderr, "{}\n", Printable(line));
  if (status == 0) return Contents(output);
  if (status == kNotFound)
    throw std::runtime_error("tegraprofctl is not on the PATH that ssh has on " + host_);
  throw std::runtime_error(status == kSshFailed ? "ssh could not log in to " + host_
                                                : "tegraprofctl failed on " + host_);
}

}  // namespace tegraprof
