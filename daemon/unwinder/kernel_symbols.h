#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace tegraprof {

// The kernel's functions. Reading them takes a while, so it waits for the first question.
class KernelSymbols {
 public:
  explicit KernelSymbols(UniqueFd kallsyms = {}) : unread_(std::move(kallsyms)) {}

  // Empty if unknown, as all are to one from whom the kernel hides addresses.
  std::string_view At(uint64_t address);

 private:
  void Read();
  void AddLine(std::string_view line);

  UniqueFd unread_;
  std::vector<std::pair<uint64_t, size_t>> functions_;  // Address, and place in names_.
  std::string names_;
};

}  // namespace tegraprof
