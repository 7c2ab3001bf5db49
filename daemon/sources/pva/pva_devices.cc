#include "daemon/sources/pva/pva_devices.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>

#include "base/text.h"

namespace tegraprof {
namespace {

bool Exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

// The platform device is named ADDRESS.pvaN.
std::optional<fs::path> FindRuntimeStatus(const BoardRoot& root, const std::string& name) {
  std::error_code ignored;
  for (const auto& device : fs::directory_iterator(root / "sys/bus/platform/devices", ignored)) {
    if (device.path().extension() == '.' + name) return device.path() / "power/runtime_status";
  }
  return std::nullopt;
}

SourceState Denied(const fs::path& path, const std::error_code& error) {
  return {state::kDenied, fmt::format("cannot use {}: {}", path.string(), error.message()),
          "record through the system's daemon, which is root: sudo systemctl start tegraprofd"};
}

}  // namespace

PvaSearch FindPvaDevices(const BoardRoot& root) {
  const fs::path debugfs = root / "sys/kernel/debug";
  std::error_code error;
  const fs::directory_iterator entries(debugfs, error);
  if (error == std::errc::permission_denied) return {{}, Denied(debugfs, error)};
  if (entries == fs::directory_iterator()) {
    return {{},
            {state::kAbsent, "debugfs is not mounted at " + debugfs.string(),
             "on a Jetson: sudo mount -t debugfs nodev /sys/kernel/debug"}};
  }

  PvaSearch search{{},
                   {state::kAbsent, "there is no pva0 in " + debugfs.string(),
                    "needs a module with a PVA (Orin Nano has none), and its driver loaded"}};
  for (const auto& entry : entries) {
    const fs::path& folder = entry.path();
    const std::string name = folder.filename();
    if (!name.starts_with("pva") || !ParseInteger<uint32_t>(name.substr(3))) continue;
    const char* stats = Exists(folder / "stats_enable") ? "stats_enable" : "stats_enabled";
    PvaDevice device{name,
                     folder,
                     folder / stats,
                     folder / "profiling_level",
                     folder / "vpu_stats",
                     FindRuntimeStatus(root, name)};
    if (access(device.stats_enabled.c_str(), W_OK) != 0 && errno != ENOENT) {
      search.why_none = Denied(device.stats_enabled, {errno, std::generic_category()});
    } else if (!Exists(device.stats_enabled) || !Exists(device.profiling_level)) {
      search.why_none = {state::kAbsent, folder.string() + " has no profiling switches",
                         "needs L4T R35.2 (JetPack 5.1) or later"};
    } else {
      search.devices.push_back(std::move(device));
    }
  }
  std::sort(search.devices.begin(), search.devices.end(),
            [](const PvaDevice& a, const PvaDevice& b) { return a.name < b.name; });
  return search;
}

PvaSwitches::PvaSwitches(const PvaDevice& device, uint32_t level, UndoJournal& journal)
    : device_(device),
      level_(std::to_string(level)),
      lock_(OpenFile(device.folder, O_RDONLY | O_DIRECTORY)) {
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error("another tegraprofd is recording " + device.name);
  }
  stats_change_ = journal.SetAttribute(device.stats_enabled, "Y");
  level_change_ = journal.SetAttribute(device.profiling_level, level_);
}

bool PvaSwitches::Reassert() const {
  const auto set_again = [](const fs::path& file, const std::string& value) {
    const bool was_changed = ReadAttribute(file) != value;
    if (was_changed) WriteAttribute(file, value);
    return was_changed;
  };
  const bool stats_were_changed = set_again(device_.stats_enabled, "Y");
  return set_again(device_.profiling_level, level_) || stats_were_changed;
}

}  // namespace tegraprof
