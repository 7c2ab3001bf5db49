#include <fmt/core.h>

#include <cstdlib>

#include "base/command_line.h"
#include "base/errors.h"
#include "base/text.h"
#include "collector/analysis/capture_path.h"
#include "collector/export/progress_line.h"
#include "collector/export/reports.h"
#include "collector/export/summary_json.h"
#include "collector/export/summary_text.h"

namespace tegraprof {
namespace {

constexpr char kCaptureHelp[] = "An output folder of tegraprof-collect, or a .tgp file";

struct SummaryRequest {
  std::string capture;
  bool json = false;
};

struct ExportRequest {
  std::string capture;
  std::optional<std::string> formats;
  std::optional<std::string> output;
  bool force = false;
};

// The capture's folder may be read-only, and /tmp is often in memory.
fs::path ScratchFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder && *folder ? folder : "/var/tmp";
}

Summary ReadSummary(const fs::path& capture) {
  ProgressLine line(stderr, RawClock::Now());
  const Progress progress = [&](std::string_view stage, double fraction) {
    line.Show(stage, fraction, RawClock::Now());
  };
  return Summarize(
      Timeline(ScanCapture(capture, progress), {kDefaultSortMemory, ScratchFolder()}, progress));
}

int PrintSummary(const SummaryRequest& request) {
  const Summary summary = ReadSummary(FindCapture(request.capture));
  fmt::print("{}", request.json ? SummaryJson(summary) : SummaryText(summary));
  return kExitDone;
}

int Export(const ExportRequest& request) {
  const std::set<Format> formats =
      request.formats ? ParseFormats(*request.formats) : DefaultFormats();
  if (request.output && request.output->empty()) throw UsageError("--output names no folder");
  const fs::path capture = FindCapture(request.capture);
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

  const ReportOutcome outcome = WriteReports({capture}, formats, folder);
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
  summary.Required("CAPTURE", summary_request.capture, kCaptureHelp);
  summary.Flag("--json", summary_request.json, "Print the contents of summary.json instead");

  ExportRequest export_request;
  Options exporter = program.options().Subcommand("export", "Write the reports of a capture again");
  exporter.Required("CAPTURE", export_request.capture, kCaptureHelp);
  exporter.Value("--formats", "LIST", export_request.formats,
                 "Any of sqlite, perfetto and json (default: all)");
  exporter.Value("--output", "DIR", export_request.output,
                 "Where to write them (default: the capture's folder)");
  exporter.Flag("--force", export_request.force, "Replace reports that are there");

  return program.Run(argc, argv, [&] {
    if (summary.chosen()) return PrintSummary(summary_request);
    if (exporter.chosen()) return Export(export_request);
    throw UsageError("name a command: summary or export");
  });
}

}  // namespace
}  // namespace tegraprof

int main(int argc, char** argv) { return tegraprof::Main(argc, argv); }
