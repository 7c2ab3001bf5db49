#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "proto/chunk_decoder.h"
#include "proto/chunk_encoder.h"
#include "proto/framing.h"

namespace tegraprof {
namespace {

std::string Describe(const Track& track, const Event& event) {
  std::string text = fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", track.path, track.role,
                                 static_cast<int>(track.task.tid), track.task.thread_label,
                                 static_cast<int>(event.kind), event.name, ToNs(event.start),
                                 event.duration.count(), event.value);
  for (const Arg& arg : event.args) {
    std::visit(
        [&](auto value) { text += fmt::format("|{}:{}={}", arg.key, arg.value.index(), value); },
        arg.value);
  }
  for (const Link& link : event.links) {
    text += fmt::format("|{},{},{},{}", static_cast<int>(link.kind), link.space, link.scope,
                        link.value);
  }
  return text;
}

class ChunkProperty : public testing::TestWithParam<int> {
 protected:
  // Of every width, so that each length of varint comes up.
  uint64_t Number(int most_bits = 64) { return random() >> (64 - 1 - random() % most_bits); }
  std::string_view Text() { return texts[random() % texts.size()]; }

  std::string AddRandomEvent(ChunkEncoder& encoder) {
    std::vector<Arg> args(random() % 4);
    for (Arg& arg : args) {
      const decltype(arg.value) values[] = {-static_cast<int64_t>(Number(63)), Number(),
                                            static_cast<double>(Number()) / 7, Text()};
      arg = {Text(), values[random() % std::size(values)]};
    }
    std::vector<Link> links(random() % 3);
    for (Link& link : links)
      link = {static_cast<LinkKind>(random() % 6), Text(), Number(), Number()};
    const auto kind = static_cast<EventKind>(random() % 4);
    const Track track{
        .path = std::string(Text()),
        .role = random() % 2 ? role::kThread : role::kCall,
        .task = {.tid = Tid{static_cast<int>(random() % 3)}, .thread_label = std::string(Text())}};
    const Event event{kind,
                      Text(),
                      FromNs(static_cast<int64_t>(Number(60))),
                      Nanos(HasDuration(kind) ? Number(60) : 0),
                      kind == EventKind::kCounter ? -static_cast<double>(Number()) / 3 : 0,
                      args,
                      links};
    encoder.Add(track, event);
    return Describe(track, event);
  }

  std::mt19937_64 random{static_cast<uint64_t>(GetParam())};
  const std::vector<std::string> texts{"", "a", "größe 帧", std::string("a\0b", 3),
                                       std::string(300, 'x')};
};

TEST_P(ChunkProperty, EventsComeBackAsTheyWentHoweverChunksAndBytesAreCut) {
  ChunkEncoder encoder;
  std::vector<std::string> sent;
  std::string stream;
  for (int chunk = 0; chunk < 10; ++chunk) {
    for (uint64_t count = Number(8) + 1; count > 0; --count)
      sent.push_back(AddRandomEvent(encoder));
    wire::Frame frame;
    encoder.Seal(*frame.mutable_chunk());
    stream += EncodeFrame(frame);
  }

  FrameParser parser;
  std::vector<std::string> received;
  for (std::string_view rest = stream; !rest.empty();) {
    const std::string_view piece = rest.substr(0, Number(12));
    rest.remove_prefix(piece.size());
    parser.Append(piece);
    for (wire::Frame frame; parser.Next(frame) == FrameParser::Result::kFrame;) {
      const DecodedChunk decoded(frame.chunk());
      decoded.ForEach([&](size_t track, const Event& event) {
        EXPECT_TRUE(ToNs(event.start) >= frame.chunk().start() &&
                    ToNs(event.end()) <= frame.chunk().end());
        received.push_back(Describe(decoded.tracks()[track], event));
      });
    }
  }
  EXPECT_EQ(received, sent);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ChunkProperty, testing::Range(0, 40));

}  // namespace
}  // namespace tegraprof
