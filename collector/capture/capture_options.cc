#include "collector/capture/capture_options.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace tegraprof {
namespace {

constexpr std::string_view kReservedSources[] = {"pva",       "engines", "cuda",    "nvtx",
                                                 "gstreamer", "sched",   "samples", "board"};

Nanos InterpretDuration(std::string_view flag, const std::string& text) {
  if (const std::optional<Nanos> duration = ParseDuration(text)) return *duration;
  throw UsageError(
      fmt::format("{} '{}' is not a time with a unit, such as 500ms, 10s, 5m or 1h", flag, text));
}

std::vector<std::string> InterpretSources(const std::string& list) {
  const std::string lowercase = Lowercase(list);
  const std::vector<std::string_view> words = Split(lowercase, ", ");
  if (words.empty()) throw UsageError("--sources names no source");
  const std::set<std::string> names(words.begin(), words.end());
  if (names.contains("all")) return {};
  return {names.begin(), names.end()};
}

}  // namespace

CaptureArguments::CaptureArguments(Program& program) {
  program.TakeCommand(command_);
  Options options = program.options();
  options.Repeatable("--host", "HOST[:PORT]", hosts_, "The device. Default: this machine");
  options.Flag("--insecure", insecure_, "Accept plain TCP with no keys, as --host needs");
  options.Value("--duration", "TIME", duration_,
                "Such as 10s. Default: until Ctrl-C or COMMAND ends");
  options.Value("--delay", "TIME", delay_, "Wait this long before recording");
  options.Value("--sources", "LIST", sources_, "Of pva, engines, cuda and nvtx. Default: all");
  options.Value("--output", "DIR", output_, "Default: a new dated folder");
  options.Value("--formats", "LIST", formats_, "Of sqlite, perfetto and json. Default: all");
  options.Flag("--force", force_, "Replace the capture and reports in DIR");
  options.Footer(
      "Examples:\n"
      "  tegraprof-collect --host orin.local --insecure --duration 10s\n"
      "  tegraprof-collect -- COMMAND [ARGUMENT...]\n\n"
      "Exit status: 0 done; 1 failed, or COMMAND did; 2 bad usage; 3 reports written, but the "
      "host\n"
      "was lost or a source in --sources is missing.");
}

CaptureOptions CaptureArguments::Interpret() const {
  CaptureOptions options{.output = output_,
                         .formats = formats_ ? ParseFormats(*formats_) : DefaultFormats(),
                         .force = force_,
                         .command = command_};
  if (output_ && output_->empty()) throw UsageError("--output names no folder");
  if (delay_) options.delay = InterpretDuration("--delay", *delay_);
  if (duration_) options.duration = InterpretDuration("--duration", *duration_);
  if (options.duration == Nanos(0)) throw UsageError("--duration must be more than 0");
  if (sources_) options.sources = InterpretSources(*sources_);
  InterpretHost(options);
  return options;
}

void CaptureArguments::InterpretHost(CaptureOptions& options) const {
  if (hosts_.empty()) {
    utsname machine{};
    uname(&machine);
    options.host = machine.nodename;
    return;
  }
  if (hosts_.size() > 1) throw UsageError("this version records one --host at a time");
  options.host = hosts_.front();
  options.address = ParseHostPort(options.host);
  if (!options.address) {
    throw UsageError("--host '" + options.host + "' is not HOST, HOST:PORT or [IPv6]:PORT");
  }
  if (!command_.empty()) {
    throw UsageError(
        "this version cannot launch a command on --host; on the device, start it with: "
        "tegraprofctl run -- COMMAND");
  }
  if (!insecure_) {
    throw UsageError(
        "this version's link is plain TCP with no keys; add --insecure to accept that");
  }
}

void CheckSourceNames(const std::vector<std::string>& chosen,
                      const std::vector<std::string>& offered) {
  for (const std::string& name : chosen) {
    if (std::ranges::count(offered, name) + std::ranges::count(kReservedSources, name) > 0)
      continue;
    throw UsageError(
        fmt::format("there is no source '{}'; choose from {}", name, fmt::join(offered, ", ")));
  }
}

}  // namespace tegraprof
