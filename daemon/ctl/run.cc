#include <fmt/core.h>

#include <cstring>

#include "base/errors.h"
#include "base/files.h"
#include "base/runtime_dir.h"
#include "base/text.h"
#include "daemon/ctl/commands.h"
#include "daemon/probe/tegra_privileges.h"

namespace tegraprof {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

// What sudo would strip, and the probes or the application's libraries need.
constexpr const char* kKeptUnderSudo[] = {"LD_LIBRARY_PATH", kRuntimeDirVariable, "TEGRAPROF_CUPTI",
                                          "TEGRAPROF_CUDA_START"};

std::vector<std::pair<std::string, std::string>> ProbeEnvironment() {
  const fs::path probe = ProgramFolder().parent_path() / "lib/tegraprof/libtegraprof-probe.so";
  if (access(probe.c_str(), R_OK) != 0) ThrowErrno("cannot read the probe " + probe.string());
  return {{"NVTX_INJECTION64_PATH", probe},
          {"CUDA_INJECTION64_PATH", probe},
          {kRuntimeDirVariable, fs::absolute(RuntimeDir())}};
}

void Note(const std::string& text) { fmt::print(stderr, "tegraprofctl: {}\n", text); }

std::string SudoLine(const std::vector<std::string>& command) {
  std::string variables;
  for (const char* name : kKeptUnderSudo) {
    if (const char* value = std::getenv(name))
      variables += fmt::format("{}={} ", name, ShellQuote(value));
  }
  std::string line = "sudo " + (variables.empty() ? "" : "env " + variables) +
                     ShellQuote((ProgramFolder() / "tegraprofctl").string()) + " run --";
  for (const std::string& word : command) line += ' ' + ShellQuote(word);
  return line;
}

void NoteWhatWillBeMissing(const std::vector<std::string>& command) {
  if (fs::path(command.front()).filename() == "sudo" && command.size() > 1) {
    const bool has_options = command[1].starts_with('-');
    Note("sudo drops the variables that load the probes. Put it first:\n  " +
         SudoLine(has_options ? std::vector<std::string>{"COMMAND"}
                              : std::vector(command.begin() + 1, command.end())));
  } else if (geteuid() != 0 && probe::IsTegra() && !probe::UserMayProfileWithCuda13()) {
    Note(
        "on Jetson only root can trace CUDA; NVTX and the engines need no root. For CUDA too:\n  " +
        SudoLine(command));
  }
  if (!ConnectLocal(RuntimeDir() + '/' + kControlSocketName, SOCK_STREAM | SOCK_NONBLOCK)) {
    Note("no daemon is running in " + RuntimeDir() +
         "; the probes will wait for one (sudo systemctl start tegraprofd)");
  }
}

}  // namespace

void PrintProbeEnvironment() {
  for (const auto& [name, value] : ProbeEnvironment()) fmt::print("{}={}\n", name, value);
}

int RunProbed(std::vector<std::string> command) {
  NoteWhatWillBeMissing(command);
  for (const auto& [name, value] : ProbeEnvironment()) {
    const char* earlier = std::getenv(name.c_str());
    if (earlier && *earlier && earlier != value && name != kRuntimeDirVariable) {
      Note(fmt::format("{} held another tool, {}, which is not loaded", name, Printable(earlier)));
    }
    setenv(name.c_str(), value.c_str(), 1);
  }
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  const int error = errno;
  Note(fmt::format("cannot run {}: {}", Printable(command.front()), std::strerror(error)));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace tegraprof
