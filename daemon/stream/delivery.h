#pragma once

#include <deque>

#include "daemon/stream/recorder.h"

namespace tegraprof {

// Gets one capture's frames to its collector exactly once, over any number of connections. Frames
// are counted from Started, and each is kept until the collector has acknowledged it.
class Delivery {
 public:
  // No more is sent while `window_bytes` are unacknowledged; the rest waits in the spool.
  Delivery(std::unique_ptr<Recorder::Capture> capture, size_t window_bytes)
      : capture_(std::move(capture)), window_bytes_(window_bytes) {}

  Recorder::Capture& capture() { return *capture_; }

  // Null when there is nothing to send for now.
  FrameBytes Next();

  // False if the collector cannot have that many frames.
  bool Acknowledge(uint64_t frames);

  // A new connection goes on from what was last acknowledged.
  void Rewind() { sent_ = 0; }

  bool is_complete() const { return capture_->exhausted() && kept_.empty(); }

 private:
  std::unique_ptr<Recorder::Capture> capture_;
  size_t window_bytes_;
  uint64_t acknowledged_ = 0;
  std::deque<FrameBytes> kept_;
  size_t kept_bytes_ = 0;
  size_t sent_ = 0;  // Of those kept, on this connection.
};

}  // namespace tegraprof
