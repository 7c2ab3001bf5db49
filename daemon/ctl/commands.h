#pragma once

#include <string>
#include <vector>

namespace tegraprof {

void PrintStatus();

// Prints the variables that load the probes, as NAME=value lines.
void PrintProbeEnvironment();

// Becomes the command. Returns the shell's status for one that cannot be run.
int RunProbed(std::vector<std::string> command);

}  // namespace tegraprof
