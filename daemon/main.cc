#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <csignal>

#include "base/command_line.h"
#include "base/errors.h"
#include "base/runtime_dir.h"
#include "daemon/config/config.h"
#include "daemon/server/server.h"
#include "daemon/server/service_manager.h"
#include "daemon/sources/engines/engines_source.h"
#include "daemon/sources/probes/probe_sources.h"
#include "daemon/sources/pva/pva_source.h"

namespace tegraprof {
namespace {

constexpr char kJournalName[] = "undo";

struct Arguments {
  std::optional<std::string> config;
  std::optional<std::string> listen;
  std::optional<std::string> root;
  std::optional<std::string> state_dir;
  std::optional<std::string> runtime_dir;
  bool insecure = false;
  bool restore = false;
};

Config Configure(const Arguments& arguments) {
  const fs::path file = arguments.config.value_or(TEGRAPROF_CONFIG_FILE);
  Config config = arguments.config || fs::exists(file) ? LoadConfig(file) : Config();
  if (!arguments.listen) return config;
  if (!arguments.insecure) throw UsageError("--listen needs --insecure: the link is plain TCP");
  const std::optional<HostPort> address = ParseListenAddress(*arguments.listen);
  if (!address) throw UsageError("--listen " + *arguments.listen + " is not " + kListenChoices);
  config.listen = *address;
  return config;
}

UniqueFd LockRuntimeDir(const fs::path& dir) {
  std::error_code error;
  fs::create_directories(dir, error);
  if (error || access(dir.c_str(), W_OK) != 0) {
    ThrowErrno("cannot use " + dir.string() + " (run as root, or give --runtime-dir)",
               error ? error.value() : errno);
  }
  // Not the folder itself, which any user could open and lock.
  UniqueFd lock(open((dir / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock) ThrowErrno("cannot create a lock in " + dir.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error("another tegraprofd is running in " + dir.string());
  }
  return lock;
}

int Restore(const fs::path& runtime_dir) {
  if (!fs::exists(runtime_dir / kJournalName)) return kExitDone;
  const UniqueFd lock = LockRuntimeDir(runtime_dir);
  return UndoJournal(runtime_dir / kJournalName).empty() ? kExitDone : kExitFailed;
}

int RunDaemon(const Arguments& arguments) {
  service::StartLog();
  const fs::path runtime_dir = arguments.runtime_dir.value_or(RuntimeDir());
  if (arguments.restore) return Restore(runtime_dir);
  const Config config = Configure(arguments);
  service::SetLogLevel(config.log_level);
  const fs::path prefix = arguments.root.value_or("/");
  if (!fs::is_directory(prefix)) throw UsageError("--root " + prefix.string() + " is not a folder");
  std::signal(SIGPIPE, SIG_IGN);

  const BoardRoot root(prefix);
  const UniqueFd lock = LockRuntimeDir(runtime_dir);
  UndoJournal journal(runtime_dir / kJournalName);
  Timebase timebase;
  ProbeHub probes(root, timebase, runtime_dir);
  Recorder recorder(root, timebase, config.spool_size);
  const auto add = [&](std::unique_ptr<Source> source) {
    const bool enabled =
        std::count(config.sources.begin(), config.sources.end(), source->name()) > 0;
    recorder.AddSource(std::move(source), enabled);
  };
  const TraceSettings trace{root, journal, timebase, config.trace_buffer_size};
  add(std::make_unique<PvaSource>(trace,
                                  PvaSettings{config.pva_profiling_level, config.pva_load_period}));
  add(std::make_unique<EnginesSource>(trace));
  add(std::make_unique<ProbeSource>(probes, Api::kCuda));
  add(std::make_unique<ProbeSource>(probes, Api::kNvtx));

  Serve({runtime_dir, arguments.insecure ? std::optional(config.listen) : std::nullopt,
         probes.descriptor(), [&] { probes.Serve(); }},
        recorder);
  return kExitDone;
}

}  // namespace
}  // namespace tegraprof

int main(int argc, char** argv) {
  using namespace tegraprof;
  Arguments arguments;
  Program program("tegraprofd", "Records PVA, DLA, video engines, CUDA and NVTX for collectors.");
  Options options = program.options();
  options.Value("--config", "FILE", arguments.config, "Default: " TEGRAPROF_CONFIG_FILE);
  options.Flag("--insecure", arguments.insecure, "Serve collectors over plain TCP, with no keys");
  options.Value("--listen", "ADDR:PORT", arguments.listen, "Default: 127.0.0.1:7415");
  options.Value("--root", "DIR", arguments.root,
                "Prefix of the board's /sys, /proc, /etc and /var");
  options.Value("--runtime-dir", "DIR", arguments.runtime_dir,
                "For sockets. Default: $TEGRAPROF_RUNTIME_DIR, or /run/tegraprof");
  options.Value("--state-dir", "DIR", arguments.state_dir,
                "For files that outlive a reboot; this version keeps none");
  options.Flag("--restore", arguments.restore, "Undo what a killed daemon left, then exit");
  return program.Run(argc, argv, [&] { return RunDaemon(arguments); });
}
