#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "proto/framing.h"

namespace tegraprof {

class Refused : public std::runtime_error {
 public:
  Refused(const std::string& what, bool is_not_permitted)
      : std::runtime_error(what), not_permitted(is_not_permitted) {}

  const bool not_permitted;
};

// A connection to a daemon. Failures throw, naming the daemon by `name`.
class DaemonClient {
 public:
  // Agrees on a format.
  DaemonClient(UniqueFd socket, std::string name);

  const wire::Hello& hello() const { return hello_; }
  int descriptor() const { return socket_.get(); }

  void Send(const wire::Frame& frame);

  // Sends a request and waits, for a limited time, for the next frame.
  wire::Frame Ask(const wire::Frame& request);

  // Reads what has arrived, for Next to return.
  void Receive();
  std::optional<wire::Frame> Next();

  // The frame last returned, as it arrived. Valid until the next Receive.
  std::string_view last_frame() const { return parser_.last_frame(); }

 private:
  UniqueFd socket_;
  std::string name_;
  FrameParser parser_;
  wire::Hello hello_;
  bool greeted_ = false;
};

}  // namespace tegraprof
