#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/board/board_root.h"
#include "daemon/board/undo_journal.h"
#include "proto/event.h"

namespace tegraprof {

// The only files of a PVA that are ever opened: reading others powers the engine, or worse.
struct PvaDevice {
  std::string name;
  fs::path folder;
  fs::path stats_enabled;
  fs::path profiling_level;
  fs::path vpu_stats;
  std::optional<fs::path> runtime_status;
};

struct PvaSearch {
  std::vector<PvaDevice> devices;
  SourceState why_none;
};

PvaSearch FindPvaDevices(const BoardRoot& root);

// Holds a PVA's two switches on, and puts the old values back when it goes.
class PvaSwitches {
 public:
  // Throws if another daemon holds them: each would take the other's values for the board's own.
  PvaSwitches(const PvaDevice& device, uint32_t level, UndoJournal& journal);

  // The switches have no owner. Sets again any that someone else changed, and says if it had to.
  bool Reassert() const;

 private:
  const PvaDevice device_;
  const std::string level_;
  UniqueFd lock_;
  UndoJournal::Change stats_change_;
  UndoJournal::Change level_change_;
};

}  // namespace tegraprof
