#include "daemon/sources/samples/sampled_processes.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cinttypes>
#include <fstream>

#include "base/processes.h"
#include "base/text.h"

namespace tegraprof {
namespace {

// With their names, they must fit in one packet to the unwinder.
constexpr size_t kMostMappings = 1500;
constexpr size_t kLongestName = 48;
constexpr size_t kAncestorsKept = 4;

std::string ModuleName(const PerfMapping& mapping) {
  std::string_view path = mapping.path;
  if (path.starts_with('[')) return std::string(path.substr(0, kLongestName));
  if (mapping.inode == 0) return "[generated code]";
  if (constexpr std::string_view kDeleted = " (deleted)"; path.ends_with(kDeleted))
    path.remove_suffix(kDeleted.size());
  return std::string(path.substr(path.rfind('/') + 1, kLongestName));
}

// "7f0000-7f1000 r-xp 00001000 08:01 1234   /usr/lib/libc.so.6"
std::optional<PerfMapping> ParseCodeLine(Pid pid, const std::string& line) {
  PerfMapping mapping{pid};
  char executable = 0;
  unsigned device_major = 0;
  unsigned device_minor = 0;
  int path_at = 0;
  std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
              &mapping.start, &mapping.end, &executable, &mapping.offset, &device_major,
              &device_minor, &mapping.inode, &path_at);
  if (path_at == 0 || executable != 'x') return std::nullopt;
  mapping.device = makedev(device_major, device_minor);
  mapping.path = std::string_view(line).substr(path_at);
  return mapping;
}

}  // namespace

fs::path SampledProcesses::FolderOf(Pid pid) const {
  return root_ / fmt::format("proc/{}", static_cast<int32_t>(pid));
}

void SampledProcesses::ReadFromProc(const LiveProcess& live) {
  TaskOf(live.pid, static_cast<Tid>(live.pid));
  for (const Tid tid : live.threads) TaskOf(live.pid, tid);
  std::ifstream maps(FolderOf(live.pid) / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (const auto mapping = ParseCodeLine(live.pid, line)) Map(*mapping);
  }
}

Task SampledProcesses::TaskOf(Pid pid, Tid tid) {
  Process& process = processes_[pid];
  if (process.name.empty()) process.name = TryReadAttribute(FolderOf(pid) / "comm").value_or("");
  std::string& thread = process.threads[tid];
  if (thread.empty())
    thread =
        TryReadAttribute(FolderOf(pid) / fmt::format("task/{}/comm", static_cast<int32_t>(tid)))
            .value_or("");
  return {pid, tid, process.name, thread};
}

void SampledProcesses::Follow(std::string_view record) {
  // Each of these begins with a pid, and a fork's parent follows it.
  const PerfTask task = ParseTask(record);
  const uint32_t type = HeaderOf(record).type;
  if (!IsFollowed(type == PERF_RECORD_FORK ? task.parent_pid : task.pid)) return;
  switch (type) {
    case PERF_RECORD_MMAP2:
      return Map(ParseMapping(record));
    case PERF_RECORD_FORK:
      return Fork(task);
    case PERF_RECORD_COMM:
      return Rename(ParseName(record));
    case PERF_RECORD_EXIT:
      return endings_.push_back({TimeOf(record), task.pid, task.tid});
    default:
      return;
  }
}

void SampledProcesses::Map(const PerfMapping& mapping) {
  Process& process = processes_[mapping.pid];
  std::vector<CodeMapping> space;
  for (const CodeMapping& old : *process.space) {
    if (old.start < mapping.start) space.emplace_back(old).end = std::min(old.end, mapping.start);
  }
  const bool has_file = mapping.inode != 0 && mapping.path.starts_with('/');
  space.push_back({mapping.start, mapping.end, has_file ? mapping.offset : 0, ModuleName(mapping),
                   has_file ? files_.Open(mapping, process.ancestors) : nullptr});
  for (const CodeMapping& old : *process.space) {
    if (old.end <= mapping.end) continue;
    CodeMapping& rest = space.emplace_back(old);
    rest.start = std::max(old.start, mapping.end);
    rest.offset += rest.start - old.start;
  }
  if (space.size() <= kMostMappings)
    process.space = std::make_shared<const std::vector<CodeMapping>>(std::move(space));
}

void SampledProcesses::Fork(const PerfTask& task) {
  const Task parent = TaskOf(task.parent_pid, task.parent_tid);
  if (task.pid != task.parent_pid) {
    const Process& original = processes_[task.parent_pid];
    Process child{parent.thread_name, original.ancestors, {}, original.space};
    child.ancestors.insert(child.ancestors.begin(), task.parent_pid);
    child.ancestors.resize(std::min(child.ancestors.size(), kAncestorsKept));
    processes_[task.pid] = std::move(child);
  }
  processes_[task.pid].threads[task.tid] = parent.thread_name;
}

void SampledProcesses::Rename(const PerfName& name) {
  Process& process = processes_[name.pid];
  if (name.is_exec) process.space = Process().space;
  if (name.tid == static_cast<Tid>(name.pid)) process.name = name.name;
  process.threads[name.tid] = name.name;
}

std::vector<std::pair<Task, RawTime>> SampledProcesses::ForgetEnded(RawTime before) {
  std::vector<std::pair<Task, RawTime>> escaped;
  for (; !endings_.empty() && endings_.front().time < before; endings_.pop_front()) {
    const auto [time, pid, tid] = endings_.front();
    const auto process = processes_.find(pid);
    if (process == processes_.end()) continue;
    process->second.threads.erase(tid);
    if (!process->second.threads.empty()) continue;
    // One that is still exiting has no memory left.
    const std::string status = TryReadAttribute(FolderOf(pid) / "status").value_or("");
    if (!StatusField(status, "VmSize:").empty())
      escaped.emplace_back(Task{pid, tid, std::string(StatusField(status, "Name:"))}, time);
    processes_.erase(pid);
  }
  return escaped;
}

}  // namespace tegraprof
