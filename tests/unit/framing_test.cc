#include "proto/framing.h"

#include <gmock/gmock.h>

namespace tegraprof {
namespace {

using testing::ElementsAre;

std::string Numbered(uint64_t sequence) {
  wire::Frame frame = GapFrame("source", {.reason = "\x89TGP inside"});
  frame.set_sequence(sequence);
  return EncodeFrame(frame);
}

std::vector<uint64_t> Parse(std::string_view bytes, size_t piece) {
  FrameParser parser(1024);
  std::vector<uint64_t> found;
  wire::Frame frame;
  const auto drain = [&] {
    for (FrameParser::Result result{};
         (result = parser.Next(frame)) != FrameParser::Result::kNeedMore;) {
      if (result == FrameParser::Result::kFrame) found.push_back(frame.sequence());
    }
  };
  for (size_t at = 0; at < bytes.size(); at += piece) {
    parser.Append(bytes.substr(at, piece));
    drain();
  }
  for (; parser.unparsed_bytes() > 0; drain()) parser.SkipToNextMarker();
  return found;
}

TEST(Framing, FramesArriveInPiecesOfAnySize) {
  const std::string bytes = Numbered(1) + Numbered(2) + Numbered(3);
  for (size_t piece = 1; piece <= bytes.size(); ++piece) {
    EXPECT_THAT(Parse(bytes, piece), ElementsAre(1, 2, 3));
  }
}

TEST(Framing, AnyFlippedBitCostsOnlyItsOwnFrame) {
  for (size_t bit = 0; bit < Numbered(2).size() * 8; ++bit) {
    std::string damaged = Numbered(2);
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_THAT(Parse(Numbered(1) + damaged + Numbered(3), 7), ElementsAre(1, 3)) << bit;
  }
}

TEST(Framing, AnUnknownCountIsNotZero) {
  EXPECT_EQ(GapFromWire(GapFrame("s", {.lost = 0}).gap()).lost, 0U);
  EXPECT_FALSE(GapFromWire(GapFrame("s", {}).gap()).lost);
}

}  // namespace
}  // namespace tegraprof
