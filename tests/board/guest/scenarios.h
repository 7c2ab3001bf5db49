// Patterns of jobs, each of which brings out one behaviour of the drivers.

#ifndef TESTS_BOARD_GUEST_SCENARIOS_H_
#define TESTS_BOARD_GUEST_SCENARIOS_H_

#include <span>
#include <string_view>

#include "tests/board/guest/engines.h"

namespace tegraprof::board {

struct Scenario {
  std::string_view name;
  int default_count;
  std::string_view description;
  void (*run)(const Engines& engines, int count);
};

std::span<const Scenario> Scenarios();

}  // namespace tegraprof::board

#endif  // TESTS_BOARD_GUEST_SCENARIOS_H_
