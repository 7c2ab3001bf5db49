#include "collector/export/perfetto_report.h"

#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "base/text.h"
#include "collector/export/sqlite_report.h"
#include "proto/framing.h"
#include "tests/unit/collector/test_capture.h"

namespace tegraprof {
namespace {

using testing::IsSupersetOf;
using testing::UnorderedElementsAreArray;

// Perfetto's own reader is the judge: it loads most mistakes without complaint, but wrongly.
class PerfettoReportTest : public CaptureTest {
 protected:
  void SetUp() override {
    if (std::system("command -v trace_processor >/dev/null") != 0) {
      GTEST_SKIP() << "Perfetto's trace_processor is not on PATH";
    }
    Begin();
  }

  // Rows of one column.
  Lines AskPerfetto(const std::string& sql) const {
    ReplaceFile(folder / "query.sql", sql);
    const std::string command =
        fmt::format("cd {} && trace_processor -q query.sql trace.pftrace >rows.csv 2>errors.txt",
                    ShellQuote(folder.string()));
    EXPECT_EQ(std::system(command.c_str()), 0) << ReadFile(folder / "errors.txt");
    const std::string csv = ReadFile(folder / "rows.csv");
    Lines rows;
    for (const std::string_view line : Split(csv, "\"\r\n")) rows.emplace_back(line);
    if (!rows.empty()) rows.erase(rows.begin());
    return rows;
  }

  void AddRandomSpans(const Track& track, int64_t& count) {
    std::mt19937 random(count);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    std::vector<TestEvent> events;
    for (int left = 150; left > 0; --left, ++count) {
      const std::string name = fmt::format("e{}", count);
      const int64_t start = 10 + below(100);
      const std::vector<Link> links{Cause(count), Effect(below(count + 1))};
      const int64_t kind = below(20);
      events.push_back(kind == 0  ? OpenSpan(name, start, start + below(30), links)
                       : kind < 3 ? Instant(name, start, links)
                                  : TestEvent{name, start, start + below(4) * below(8), links});
    }
    Add(track, events);
  }
};

TEST_F(PerfettoReportTest, AgreesWithSqliteOnOverlapsTiesAndOpenSpans) {
  int64_t count = 0;
  for (const Track& track :
       {ThreadTrack(), ThreadTrack("nvtx", role::kRange), StreamTrack(), BoardTrack("vic")}) {
    AddRandomSpans(track, count);
  }
  Stop(200);
  // So little memory that every sort goes to disk.
  const Timeline timeline = Read(8 << 10);
  WritePerfetto(timeline, folder / "trace.pftrace");
  const fs::path database = folder / "report.sqlite";
  WriteSqlite(timeline, database);

  const Lines expected = Query(database, R"(
    WITH events AS (SELECT id, name, start_ns, end_ns, coalesce(end_ns - start_ns, -1) AS dur
                    FROM spans UNION ALL SELECT id, name, time_ns, NULL, 0 FROM instants)
    SELECT name || ' ' || start_ns || ' ' || dur FROM events UNION ALL
    SELECT a.name || '>' || b.name FROM flows JOIN events a ON a.id = from_id
    JOIN events b ON b.id = to_id WHERE a.id < b.id OR a.start_ns < b.end_ns)");
  const EventCounts counts = Summarize(timeline).counts;
  EXPECT_GT(counts.backward_flows, 0U);
  EXPECT_EQ(expected.size(), count + counts.flows - counts.backward_flows);
  EXPECT_THAT(AskPerfetto(R"(
    SELECT name || ' ' || ts || ' ' || dur AS fact FROM slice UNION ALL
    SELECT a.name || '>' || b.name FROM flow JOIN slice a ON a.id = slice_out
    JOIN slice b ON b.id = slice_in UNION ALL
    SELECT name FROM stats WHERE severity != 'info' AND value > 0)"),
              UnorderedElementsAreArray(expected));
}

TEST_F(PerfettoReportTest, ShowsTracksNestingArgsCountersAndGaps) {
  Add(ThreadTrack(), {OpenSpan("lost", 1, 5), {"inside", 2, 3}, {"later", 6, 7}});
  Add(BoardTrack("pva0/vpu0"), {{"task", 1, 2, {}, {{"job", uint64_t{7}}}}});
  Add({.path = "pva0/vpu0/load", .role = role::kLoad, .unit = "%"}, {Sample(1, 0), Sample(2, 2.5)});
  Append(GapFrame("test", {FromNs(1), FromNs(5), 3, "full"}));
  Append(GapFrame("test", {FromNs(2), FromNs(8), std::nullopt, "late"}));
  Stop(10);
  WritePerfetto(Read(), folder / "trace.pftrace");
  EXPECT_THAT(
      AskPerfetto(R"(
    SELECT printf('%s %s %d %d %s', category, s.name, dur, depth, t.name) AS fact
    FROM slice s JOIN track t ON t.id = track_id UNION ALL
    SELECT printf('%s %d %g', name, ts, value)
    FROM counter JOIN counter_track t ON t.id = track_id UNION ALL
    SELECT printf('%s=%s', key, display_value) FROM args WHERE key GLOB 'debug.*' UNION ALL
    SELECT printf('%s %d %s %d', p.name, pid, thread.name, tid) FROM thread_track
    JOIN thread USING (utid) JOIN process p USING (upid))"),
      IsSupersetOf({"test lost -1 0 nvtx [worker]", "test inside 1 1 nvtx [worker]",
                    "test later 1 0 nvtx [worker]", "test task 1 0 pva0/vpu0",
                    "gap full 4 0 gaps/test", "gap late 6 0 gaps/test", "pva0/vpu0/load 1 0",
                    "pva0/vpu0/load 2 2.5", "debug.job=7", "debug.lost=3", "app 10 worker 11"}));
}

}  // namespace
}  // namespace tegraprof
