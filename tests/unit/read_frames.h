#pragma once

#include <vector>

#include "daemon/stream/spool.h"
#include "proto/framing.h"

namespace tegraprof {

template <typename Next>
std::vector<wire::Frame> ReadFrames(const Next& next) {
  std::vector<wire::Frame> frames;
  while (const FrameBytes bytes = next()) {
    FrameParser parser;
    parser.Append(*bytes);
    parser.Next(frames.emplace_back());
  }
  return frames;
}

}  // namespace tegraprof
