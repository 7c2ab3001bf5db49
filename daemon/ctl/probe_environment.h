#pragma once

#include <string>
#include <vector>

namespace tegraprof {

struct ProbeVariable {
  std::string name;
  std::string value;
  bool replaces_another_tool = false;
};

// What loads the probes, with whatever the present environment has in the same lists.
std::vector<ProbeVariable> ProbeEnvironment();

// The options of `docker run` that give an image the probes.
std::vector<std::string> DockerOptions();

}  // namespace tegraprof
