#pragma once

#include <memory>

#include "base/unique_fd.h"

// Any local user can send descriptors down a Unix socket, and whoever drops the last reference
// waits for it to close: for as long as the sender likes, with a lingering TCP socket or a file on
// FUSE.
namespace tegraprof {

struct LocalMessage {
  bool arrived = false;
  bool is_end = false;
  UniqueFd descriptor;
};

// Reading and closing it cut such waits short. For the main thread of a program that leaves SIGALRM
// to it.
class UntrustedSocket {
 public:
  explicit UntrustedSocket(UniqueFd socket) : socket_(std::move(socket)) {}
  UntrustedSocket(UntrustedSocket&&) = default;
  ~UntrustedSocket() { Close(); }

  int get() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }

  // Takes one message, if one is waiting, and at most one descriptor with it.
  LocalMessage Receive(bool wants_descriptor) const;

  void Close();
  UniqueFd Trust() { return std::move(socket_); }

 private:
  UniqueFd socket_;
};

// For a received descriptor, whose wait no signal ends. The result expires once it is closed.
std::weak_ptr<UniqueFd> CloseInBackground(UniqueFd descriptor);

}  // namespace tegraprof
