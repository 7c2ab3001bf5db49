#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "proto/event.h"
#include "proto/tegraprof.pb.h"

namespace tegraprof {

class BadChunk : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One chunk, unpacked, with all its text made valid UTF-8.
class DecodedChunk {
 public:
  static constexpr size_t kMaxColumnBytes = size_t{16} << 20;

  // Throws BadChunk, so that ForEach need not.
  explicit DecodedChunk(const wire::Chunk& chunk);

  const std::vector<Track>& tracks() const { return tracks_; }

  // Visits each event with the index of its track. Returns how many were of an unknown kind.
  size_t ForEach(const std::function<void(size_t track, const Event&)>& visit) const;

 private:
  void CheckColumns() const;

  wire::Columns columns_;
  std::vector<Track> tracks_;
};

}  // namespace tegraprof
