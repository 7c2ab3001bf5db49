#pragma once

#include <memory>

#include "collector/capture/capture_options.h"
#include "collector/capture/private_daemon.h"
#include "proto/daemon_client.h"

namespace tegraprof {

struct DaemonConnection {
  std::unique_ptr<PrivateDaemon> private_daemon;
  DaemonClient client;
};

// Reaches the daemon that the options mean, starting a private one if a command needs it.
DaemonConnection Connect(const CaptureOptions& options);

}  // namespace tegraprof
