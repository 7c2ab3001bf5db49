#include "base/command_line.h"
#include "base/errors.h"
#include "daemon/ctl/commands.h"

int main(int argc, char** argv) {
  using namespace tegraprof;
  Program program("tegraprofctl", "Asks the local tegraprofd how it is, and runs programs for it.");
  std::vector<std::string> command;
  program.TakeCommand(command);
  Options options = program.options();
  options.Footer("The daemon is found through TEGRAPROF_RUNTIME_DIR, by default /run/tegraprof.");
  const Options status =
      options.Subcommand("status", "List each source, and why any does not work");
  const Options run =
      options.Subcommand("run", "run -- COMMAND: run it with the CUDA and NVTX probes");
  const Options env =
      options.Subcommand("env", "Print what a service or container needs to load them");
  return program.Run(argc, argv, [&]() -> int {
    if (run.chosen() && command.empty()) throw UsageError("run needs: -- COMMAND");
    if (run.chosen()) return RunProbed(command);
    if (!command.empty()) throw UsageError("only run takes a command: tegraprofctl run -- COMMAND");
    if (!status.chosen() && !env.chosen()) throw UsageError("choose status, run or env");
    status.chosen() ? PrintStatus() : PrintProbeEnvironment();
    return kExitDone;
  });
}
