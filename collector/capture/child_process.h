#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace tegraprof {

// Throws, naming the cause, unless a shell would find and be allowed to run `program`.
void CheckRunnable(const std::string& program);

class ChildProcess {
 public:
  enum class Kind {
    kUsers,   // Shares the terminal and its Ctrl-C, and is left running if we end.
    kHelper,  // Hears no Ctrl-C, and is asked to end when we do.
  };

  struct Outcome {
    int exit_status;  // 128 + the signal, if one ended it.
    int signal;
  };

  // `words` begins with the program's path.
  ChildProcess(std::vector<std::string> words, Kind kind);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  // Null while it runs.
  std::optional<Outcome> Poll();

  // Reaches its descendants too, as a terminal's Ctrl-C would.
  void SignalTree(int signal) const;

 private:
  const Kind kind_;
  pid_t pid_;
  std::optional<Outcome> outcome_;
};

}  // namespace tegraprof
