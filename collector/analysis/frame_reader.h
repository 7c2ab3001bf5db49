#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "proto/framing.h"

namespace tegraprof {

// The whole frames among the first `size` bytes of a file. The size is fixed by the caller so that
// all passes over a capture that is still being written see the same frames.
class FrameReader {
 public:
  FrameReader(fs::path path, uint64_t size);

  // False at the end.
  bool Next(wire::Frame& frame);

  // The bytes that the last call of Next passed over because they were no whole frame.
  uint64_t skipped_bytes() const { return skipped_; }

  double fraction_read() const { return static_cast<double>(read_) / static_cast<double>(size_); }

 private:
  bool ReadMore();

  fs::path path_;
  UniqueFd fd_;
  uint64_t size_;
  uint64_t read_ = 0;
  uint64_t skipped_ = 0;
  std::string block_;
  FrameParser parser_;
};

}  // namespace tegraprof
