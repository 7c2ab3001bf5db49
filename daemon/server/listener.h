#pragma once

#include <functional>
#include <optional>

#include "base/quantities.h"
#include "base/unique_fd.h"
#include "link/event_loop.h"

namespace tegraprof {

// "::" is every address of IPv4 too, and of IPv4 alone on a kernel with no IPv6.
UniqueFd ListenTcp(const HostPort& address);

HostPort LocalAddress(int socket);
HostPort PeerAddress(int socket);

// Hands over each connection to a listening socket.
class Listener {
 public:
  Listener(EventLoop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_accepted);

 private:
  void Watch();
  void Accept();

  EventLoop& loop_;
  const UniqueFd socket_;
  const std::function<void(UniqueFd)> on_accepted_;
  std::optional<ReadWatch> watch_;
  Timer pause_;
};

}  // namespace tegraprof
