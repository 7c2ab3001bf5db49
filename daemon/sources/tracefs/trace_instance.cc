#include "daemon/sources/tracefs/trace_instance.h"

#include <fcntl.h>

#include <cstring>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

extern "C" {
#include <kbuffer.h>
}

namespace tegraprof {
namespace {

// The kernel's own count. A page says that records were lost before it, but says how many only if
// it has room to spare.
uint64_t RecordsLost(const fs::path& cpu_folder) {
  const std::string stats = ReadFile(cpu_folder / "stats");
  uint64_t lost = 0;
  for (const std::string_view line : Split(stats, "\n")) {
    for (const std::string_view label : {"overrun:", "commit overrun:", "dropped events:"}) {
      if (line.starts_with(label)) {
        lost += ParseInteger<uint64_t>(Trim(line.substr(label.size()))).value_or(0);
      }
    }
  }
  return lost;
}

}  // namespace

void TraceInstance::FreeParser::operator()(kbuffer* parser) const { kbuffer_free(parser); }

TraceInstance::TraceInstance(const fs::path& folder, uint64_t bytes_per_cpu, UndoJournal& journal)
    : folder_(folder),
      bytes_per_cpu_(bytes_per_cpu),
      instance_(journal.MakeFolder(folder)),
      page_(sysconf(_SC_PAGESIZE)),
      parser_(kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE)) {
  WriteAttribute(folder_ / "tracing_on", "0");
  WriteAttribute(folder_ / "trace_clock", "mono_raw");
  // Options are inherited from the top-level buffer, where a user may have changed them.
  WriteAttribute(folder_ / "options/overwrite", "1");
  for (const fs::directory_entry& cpu : fs::directory_iterator(folder_ / "per_cpu")) {
    const auto number = ParseInteger<uint32_t>(cpu.path().filename().string().substr(3));
    cpus_.push_back({Core{number.value_or(0)}, cpu.path(),
                     OpenFile(cpu.path() / "trace_pipe_raw", O_RDONLY | O_NONBLOCK)});
  }
}

void TraceInstance::Enable(const std::string& event) {
  WriteAttribute(folder_ / "events" / event / "enable", "1");
}

void TraceInstance::Follow(const std::vector<Tid>& threads) {
  WriteAttribute(folder_ / "options/event-fork", "1");
  std::string list;
  for (const Tid tid : threads) list += std::to_string(static_cast<int32_t>(tid)) + ' ';
  const fs::path file = folder_ / "set_event_pid";
  WriteAll(OpenFile(file, O_WRONLY | O_APPEND).get(), list, file);
}

void TraceInstance::Begin() {
  // Only after an event is enabled, which gives the top-level buffer its full size. Some kernels
  // take any earlier resizing for that, and leave every other tracer with two pages until reboot.
  WriteAttribute(folder_ / "buffer_size_kb", std::to_string(bytes_per_cpu_ / 1024));
  for (Cpu& cpu : cpus_) cpu.last_record = RawClock::Now();
  WriteAttribute(folder_ / "tracing_on", "1");
}

bool TraceInstance::Read(const OnRecord& on_record, const OnLoss& on_loss) {
  const size_t page_limit = bytes_per_cpu_ / page_.size() + 16;
  // Each read is itself traced where system calls are, so a ring may never be found empty.
  const RawTime began_at = RawClock::Now();
  bool drained = true;
  for (Cpu& cpu : cpus_) {
    size_t pages = 0;
    for (; pages < page_limit && cpu.last_record < began_at; ++pages) {
      const ssize_t size = read(cpu.pipe.get(), page_.data(), page_.size());
      // ENODEV: a CPU that has been offline since the instance was made has no ring.
      if (size == 0 || (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ENODEV))) break;
      if (size < 0) ThrowErrno("cannot read " + (cpu.folder / "trace_pipe_raw").string());
      ParsePage(cpu, on_record, on_loss);
    }
    drained &= pages < page_limit;
  }
  return drained;
}

void TraceInstance::ParsePage(Cpu& cpu, const OnRecord& on_record, const OnLoss& on_loss) {
  kbuffer* parser = parser_.get();
  if (kbuffer_load_subbuffer(parser, page_.data()) != 0) return;
  unsigned long long ns = 0;
  void* record = kbuffer_read_event(parser, &ns);

  // Bit 31 of the commit word. kbuffer_missed_events misses it if the page opens with a time stamp.
  uint64_t commit = 0;
  std::memcpy(&commit, page_.data() + sizeof(uint64_t), sizeof commit);
  if (commit & (uint64_t{1} << 31)) {
    const uint64_t lost = RecordsLost(cpu.folder);
    on_loss({cpu.last_record, record ? FromNs(static_cast<int64_t>(ns)) : RawClock::Now(),
             lost - std::exchange(cpu.reported_lost, lost),
             "the kernel's trace buffer overflowed; raise trace_buffer_size"});
  }
  for (; record; record = kbuffer_next_event(parser, &ns)) {
    cpu.last_record = FromNs(static_cast<int64_t>(ns));
    on_record(cpu.last_record, cpu.core,
              {static_cast<const char*>(record), static_cast<size_t>(kbuffer_event_size(parser))});
  }
}

}  // namespace tegraprof
