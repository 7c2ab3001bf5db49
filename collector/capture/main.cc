#include <cstdio>

#include "base/errors.h"
#include "base/text.h"
#include "collector/capture/connect.h"
#include "collector/capture/recording.h"

namespace tegraprof {
namespace {

RecordingOutcome ConnectAndRecord(const CaptureOptions& options, OutputFolder& folder) {
  DaemonConnection daemon = Connect(options);
  const auto& offered = daemon.client.hello().sources();
  CheckSourceNames(options.sources, {offered.begin(), offered.end()});
  return Record(options, daemon.client, folder);
}

std::string ListFiles(const CaptureOptions& options, const OutputFolder& folder) {
  std::string list = "\nWritten\n  " + Printable(folder.capture_file().string()) + '\n';
  for (const fs::path& file : ReportFiles(options.formats, folder.path())) {
    list += "  " + Printable(file.string()) +
            (file.extension() == ".pftrace" ? "  (open it at https://ui.perfetto.dev)\n" : "\n");
  }
  return list;
}

int Collect(const CaptureOptions& options) {
  if (!options.command.empty()) CheckRunnable(options.command.front());
  OutputFolder folder(options);
  const RecordingOutcome recording = ConnectAndRecord(options, folder);
  const ReportOutcome reports =
      WriteReports({folder.capture_file()}, options.formats, folder.path());
  std::fputs((reports.summary_text + ListFiles(options, folder)).c_str(), stdout);
  if (recording.command_failed) return kExitFailed;
  return recording.cut_short || reports.requested_source_missing ? kExitIncomplete : kExitDone;
}

}  // namespace
}  // namespace tegraprof

int main(int argc, char** argv) {
  using namespace tegraprof;
  Program program("tegraprof-collect", "Records a device or a command, and writes the reports.");
  CaptureArguments arguments(program);  // NOLINT(misc-const-correctness): parsing fills it in.
  return program.Run(argc, argv, [&] { return Collect(arguments.Interpret()); });
}
