#include <fmt/core.h>

#include <cstdlib>

#include "base/command_line.h"
#include "base/errors.h"
#include "base/text.h"
#include "collector/analysis/capture_path.h"
#include "collector/export/progress_line.h"
#include "collector/export/reports.h"
#include "collector/export/stats_reports.h"
#include "collector/export/summary_json.h"
#include "collector/export/summary_text.h"

namespace tegraprof {
namespace {

constexpr char kCaptureHelp[] = "An output folder of tegraprof-collect, or a .tgp file";

// What every command is given.
struct Input {
  std::string capture;
  std::optional<std::string> symbols;

  void Declare(Options& command) {
    command.Required("CAPTURE", capture, kCaptureHelp);
    command.Value("--symbols", "DIR", symbols, "Debug files for stripped programs and libraries");
  }
  std::optional<fs::path> symbol_folder() const {
    return symbols ? std::optional(SymbolFolder(*symbols)) : std::nullopt;
  }
};

struct StatsRequest {
  Input input;
  std::optional<std::string> report;
  std::optional<std::string> format;
};

struct SummaryRequest {
  Input input;
  bool json = false;
};

struct ExportRequest {
  Input input;
  std::optional<std::string> formats;
  std::optional<std::string> output;
  bool force = false;
};

// The capture's folder may be read-only, and /tmp is often in memory.
fs::path ScratchFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder ? folder : "/var/tmp";
}

// The line of progress is gone when this returns.
template <typename Use>
auto WithTimeline(const Input& input, bool shows_progress, const Use& use) {
  const std::optional<fs::path> symbols = input.symbol_folder();
  ProgressLine line(stderr, RawClock::Now());
  const Progress progress = [&](std::string_view stage, double fraction) {
    if (shows_progress) line.Show(stage, fraction, RawClock::Now());
  };
  return use(Timeline(ScanCapture(FindCapture(input.capture), progress),
                      {kDefaultSortMemory, ScratchFolder()}, progress, symbols));
}

int PrintSummary(const SummaryRequest& request) {
  const Summary summary = WithTimeline(request.input, true, &Summarize);
  fmt::print("{}", request.json ? SummaryJson(summary) : SummaryText(summary));
  return kExitDone;
}

int PrintStats(const StatsRequest& request) {
  if (!request.report) throw UsageError("stats needs --report, with one of " + StatsReportNames());
  const StatsReport& report = FindStatsReport(*request.report);
  const TableFormat format = ParseTableFormat(request.format.value_or("column"));
  // Rows and progress would be mixed on a terminal.
  const auto warnings =
      WithTimeline(request.input, !isatty(STDOUT_FILENO), [&](const Timeline& timeline) {
        report.write(timeline, format, stdout);
        return StatsWarnings(report, timeline.capture());
      });
  if (std::fflush(stdout) != 0) ThrowErrno("cannot write the report");
  for (const std::string& warning : warnings)
    fmt::print(stderr, "tegraprof-report: warning: {}\n", Printable(warning));
  return kExitDone;
}

int Export(const ExportRequest& request) {
  const std::set<Format> formats =
      request.formats ? ParseFormats(*request.formats) : DefaultFormats();
  if (request.output && request.output->empty()) throw UsageError("--output names no folder");
  const fs::path capture = FindCapture(request.input.capture);
  const fs::path beside = capture.has_parent_path() ? capture.parent_path() : ".";
  const fs::path folder = request.output ? fs::path(*request.output) : beside;

  const std::vector<fs::path> files = ReportFiles(formats, folder);
  for (const fs::path& file : files) {
    std::error_code ignored;
    if (request.force || !fs::exists(fs::symlink_status(file, ignored))) continue;
    // Someone who names a report as the capture needs to hear that, not about --force.
    RefuseNonCapture(capture);
    throw std::runtime_error(file.string() +
                             " exists; replace it with --force, or choose another --output");
  }

  const ReportOutcome outcome =
      WriteReports({capture}, formats, folder, request.input.symbol_folder());
  for (const fs::path& file : files) fmt::print("{}\n", Printable(file.string()));
  if (outcome.capture_incomplete) {
    fmt::print(stderr,
               "tegraprof-report: warning: the capture is cut short or damaged; see the gaps in "
               "the reports\n");
  }
  return kExitDone;
}

int Main(int argc, char** argv) {
  Program program("tegraprof-report", "Explains a capture made by tegraprof-collect.");

  SummaryRequest summary_request;
  Options summary = program.options().Subcommand("summary", "Print the summary of a capture");
  summary_request.input.Declare(summary);
  summary.Flag("--json", summary_request.json, "Print the contents of summary.json instead");

  StatsRequest stats_request;
  Options stats = program.options().Subcommand("stats", "Print one table of a capture, in full");
  stats_request.input.Declare(stats);
  stats.Value("--report", "NAME", stats_request.report, "One of " + StatsReportNames());
  stats.Value("--format", "NAME", stats_request.format, "column (the default), csv, tsv or json");

  ExportRequest export_request;
  Options exporter = program.options().Subcommand("export", "Write the reports of a capture again");
  export_request.input.Declare(exporter);
  exporter.Value("--formats", "LIST", export_request.formats,
                 "Any of sqlite, perfetto and json (default: all)");
  exporter.Value("--output", "DIR", export_request.output,
                 "Where to write them (default: the capture's folder)");
  exporter.Flag("--force", export_request.force, "Replace reports that are there");

  return program.Run(argc, argv, [&] {
    if (summary.chosen()) return PrintSummary(summary_request);
    if (stats.chosen()) return PrintStats(stats_request);
    if (exporter.chosen()) return Export(export_request);
    throw UsageError("name a command: summary, stats or export");
  });
}

}  // namespace
}  // namespace tegraprof

int main(int argc, char** argv) { return tegraprof::Main(argc, argv); }
