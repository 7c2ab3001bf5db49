// submit-jobs SCENARIO [COUNT]: runs one of the scenarios.

#include <exception>
#include <iomanip>
#include <iostream>

#include "tests/board/guest/parse_count.h"
#include "tests/board/guest/scenarios.h"

namespace tegraprof::board {
namespace {

int Usage() {
  std::cerr << "Usage: submit-jobs SCENARIO [COUNT]\n"
               "COUNT is the number of rounds unless stated. The scenarios, with its default:\n";
  for (const Scenario& scenario : Scenarios()) {
    std::cerr << "  " << std::left << std::setw(22) << scenario.name << std::setw(7)
              << scenario.default_count << scenario.description << '\n';
  }
  return 2;
}

int Run(int argc, char** argv) {
  if (argc < 2 || argc > 3) return Usage();
  for (const Scenario& scenario : Scenarios()) {
    if (scenario.name != argv[1]) continue;
    const std::optional<int> count = argc == 3 ? ParseCount(argv[2]) : scenario.default_count;
    if (!count) break;
    scenario.run(Engines(), *count);
    return 0;
  }
  return Usage();
}

}  // namespace
}  // namespace tegraprof::board

int main(int argc, char** argv) {
  try {
    return tegraprof::board::Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "submit-jobs: " << error.what() << '\n';
    return 1;
  }
}
