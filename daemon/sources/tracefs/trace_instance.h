#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/board/undo_journal.h"
#include "daemon/sources/tracefs/trace_record.h"

struct kbuffer;  // NOLINT(readability-identifier-naming)

namespace tegraprof {

// A private tracefs instance on the raw clock, read in binary. Reading as text would not tell
// same-named events apart, and can oops some PVA drivers.
class TraceInstance {
 public:
  using OnRecord = std::function<void(RawTime, Core, std::string_view bytes)>;
  using OnLoss = std::function<void(const Gap&)>;

  TraceInstance(const fs::path& folder, uint64_t bytes_per_cpu, UndoJournal& journal);

  void Enable(const std::string& event);
  // Leaves out all but these threads, those added before, and all that any of them starts.
  void Follow(const std::vector<Tid>& threads);
  void Begin();

  // Reads each CPU's ring in turn. False if there was more than one call should take.
  bool Read(const OnRecord& on_record, const OnLoss& on_loss);

 private:
  struct Cpu {
    Core core;
    fs::path folder;
    UniqueFd pipe;
    RawTime last_record;
    uint64_t reported_lost = 0;
  };

  struct FreeParser {
    void operator()(kbuffer* parser) const;
  };

  void ParsePage(Cpu& cpu, const OnRecord& on_record, const OnLoss& on_loss);

  const fs::path folder_;
  const uint64_t bytes_per_cpu_;
  UndoJournal::Change instance_;  // Before cpus_: it cannot be removed while a pipe is open.
  std::vector<Cpu> cpus_;
  std::vector<char> page_;
  std::unique_ptr<kbuffer, FreeParser> parser_;
};

}  // namespace tegraprof
