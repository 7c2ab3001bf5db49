#pragma once

#include "proto/framing.h"

namespace tegraprof {

struct DaemonAnswer {
  wire::Hello hello;
  wire::Frame frame;
};

// Puts one request to this machine's daemon. Throws, naming the cause, unless it is granted.
DaemonAnswer AskDaemon(const wire::Frame& request);

}  // namespace tegraprof
