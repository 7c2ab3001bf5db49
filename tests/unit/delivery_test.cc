#include "daemon/stream/delivery.h"

#include <gtest/gtest.h>

#include <random>

#include "proto/chunk_decoder.h"
#include "proto/framing.h"

namespace tegraprof {
namespace {

// Each event's start is its serial number.
struct CountingSource final : Source {
  std::string_view name() const override { return "counting"; }
  SourceState State() override { return {state::kWorking}; }
  void Start(EventSink& events) override { sink = &events; }
  void Stop() override {}
  void Poll() override {}
  void DescribeUnfinished(EventSink&) override {}
  RawTime CompleteUntil() const override { return RawTime::max(); }

  EventSink* sink = nullptr;
  int64_t written = 0;
};

struct Collector {
  void Take(const std::string& bytes) {
    FrameParser parser;
    wire::Frame frame;
    parser.Append(bytes);
    ASSERT_EQ(parser.Next(frame), FrameParser::Result::kFrame);
    ++frames;
    if (frame.has_gap()) {
      EXPECT_EQ(frame.gap().start(), next);
      next += static_cast<int64_t>(frame.gap().lost());
      EXPECT_EQ(frame.gap().end(), next - 1);
    } else if (frame.has_chunk()) {
      DecodedChunk(frame.chunk()).ForEach([&](size_t, const Event& event) {
        EXPECT_EQ(ToNs(event.start), next++);
      });
    }
  }

  uint64_t frames = 0;
  int64_t next = 0;
};

class DeliveryProperty : public testing::TestWithParam<int> {};

TEST_P(DeliveryProperty, EachEventArrivesOnceOrIsCountedWhateverTheLinkLoses) {
  std::mt19937 random(GetParam());
  Timebase timebase;
  Recorder recorder(BoardRoot("/nonexistent"), timebase, 1000 << (GetParam() % 8));
  auto owned = std::make_unique<CountingSource>();
  CountingSource& source = *owned;
  recorder.AddSource(std::move(owned), true);
  Delivery delivery(recorder.Begin({}), 1000);
  Collector collector;
  std::deque<FrameBytes> in_flight;

  for (int step = 0; step < 2000 || !delivery.is_complete(); ++step) {
    const auto choice = random() % 20;
    if (choice < 3 && step < 2000) {
      for (auto count = random() % 20; count > 0; --count)
        source.sink->Add({}, {.start = FromNs(source.written++)});
      recorder.Begin({});  // Seals the chunk.
    } else if (choice < 10) {
      if (FrameBytes frame = delivery.Next()) in_flight.push_back(std::move(frame));
    } else if (choice < 17 && !in_flight.empty()) {
      collector.Take(*in_flight.front());
      in_flight.pop_front();
    } else if (choice >= 17) {
      if (choice == 19) {
        in_flight.clear();
        delivery.Rewind();
      }
      ASSERT_TRUE(delivery.Acknowledge(collector.frames));
    }
    if (step != 2000) continue;
    delivery.capture().Stop("");
    recorder.Tick();
  }
  EXPECT_EQ(collector.next, source.written);
  EXPECT_FALSE(delivery.Acknowledge(collector.frames + 1));
}

INSTANTIATE_TEST_SUITE_P(Seeds, DeliveryProperty, testing::Range(0, 24));

}  // namespace
}  // namespace tegraprof
