#include <gtest/gtest.h>

#include "tests/unit/read_frames.h"

namespace tegraprof {
namespace {

wire::Frame ChunkOfTen(const std::string& source, int64_t time) {
  wire::Frame frame;
  wire::Chunk& chunk = *frame.mutable_chunk();
  chunk.set_source(source);
  chunk.set_start(time);
  chunk.set_end(time + 1);
  chunk.set_count(10);
  chunk.set_columns(std::string(1000, 'x'));
  return frame;
}

TEST(Spool, ASlowReaderIsToldExactlyWhatItMissedAndAFastOneMissesNothing) {
  Spool spool(10'000);
  Spool::Cursor slow(spool, {"a"});
  Spool::Cursor fast(spool, {"a", "b"});
  for (int time = 0; time < 100; ++time) {
    spool.Append(ChunkOfTen(time % 2 ? "b" : "a", time));
    const auto frames = ReadFrames([&] { return fast.Next(); });
    ASSERT_EQ(frames.size(), 1U);
    EXPECT_EQ(frames[0].chunk().start(), time);
    EXPECT_LE(spool.bytes(), 10'000U);
  }
  const auto frames = ReadFrames([&] { return slow.Next(); });
  ASSERT_GT(frames.size(), 1U);
  const wire::Gap& gap = frames[0].gap();
  EXPECT_EQ(std::pair(gap.source(), gap.start()), std::pair(std::string("a"), int64_t{0}));
  EXPECT_EQ(gap.end() + 1, frames[1].chunk().start());
  EXPECT_EQ(gap.lost() + 10 * (frames.size() - 1), 500U);
  EXPECT_EQ(spool.bytes(), 0U);
}

TEST(Spool, AClosedCursorKeepsItsFramesAndGetsNoMore) {
  Spool spool(3000);
  Spool::Cursor cursor(spool, {"a"});
  spool.Append(ChunkOfTen("a", 7));
  cursor.Close();
  spool.Append(ChunkOfTen("a", 8));
  const auto frames = ReadFrames([&] { return cursor.Next(); });
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_EQ(frames[0].chunk().start(), 7);
}

}  // namespace
}  // namespace tegraprof
