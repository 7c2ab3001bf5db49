#include "collector/analysis/external_sorter.h"

#include <numeric>
#include <random>

#include "tests/unit/collector/test_capture.h"

namespace tegraprof {
namespace {

using ExternalSorterTest = CaptureTest;

std::string PayloadOf(int key) {
  return std::string(key % 97 == 0 ? 5000 : key % 7, char('a' + key % 26));
}

TEST_F(ExternalSorterTest, SortsAlikeInMemoryAndOnDisk) {
  std::vector<int> keys(5000);
  std::iota(keys.begin(), keys.end(), 0);
  std::shuffle(keys.begin(), keys.end(), std::mt19937(1));
  for (const size_t memory : {1 << 20, 1 << 15, 1 << 10}) {
    ExternalSorter<int> sorter({memory, folder});
    for (const int key : keys) sorter.Add(key, PayloadOf(key));
    sorter.Finish();
    EXPECT_EQ(sorter.runs_on_disk() > 1, memory < 1 << 20);
    EXPECT_TRUE(fs::is_empty(folder));
    for (int pass = 0; pass < 2; ++pass) {
      int expected = 0;
      for (ExternalSorter<int>::Cursor cursor(sorter); !cursor.done(); cursor.Next(), ++expected) {
        ASSERT_EQ(cursor.key(), expected);
        ASSERT_EQ(cursor.payload(), PayloadOf(expected));
      }
      EXPECT_EQ(expected, 5000);
    }
  }
}

TEST_F(ExternalSorterTest, NamesTheFolderThatItCannotUse) {
  ExternalSorter<int> sorter({1, folder / "none"});
  sorter.Add(1);
  EXPECT_THAT(ErrorOf([&] { sorter.Add(2); }), testing::HasSubstr((folder / "none").string()));
}

}  // namespace
}  // namespace tegraprof
