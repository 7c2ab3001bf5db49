#pragma once

#include <compare>
#include <vector>

#include "daemon/board/board_root.h"
#include "proto/event.h"

namespace tegraprof {

// What a capture asks of the thread-level sources. Captures that ask the same share them.
struct Focus {
  Pid tree = Pid::kUnknown;  // With its descendants; unknown for the whole system.
  uint64_t pid_namespace = 0;
  uint32_t sample_rate = 0;  // 0 for the configured one.

  bool is_system_wide() const { return tree == Pid::kUnknown; }
  auto operator<=>(const Focus&) const = default;
};

struct LiveProcess {
  Pid pid;
  std::vector<Tid> threads;
};

// What is in focus now. Throws if that is a tree whose root cannot be found.
std::vector<LiveProcess> ListProcesses(const BoardRoot& root, const Focus& focus);

}  // namespace tegraprof
