#pragma once

#include <list>
#include <memory>
#include <string>

#include "base/files.h"

namespace tegraprof {

// Every change to the board is written here before it is made, so that a killed daemon's changes
// can be undone by the next one.
class UndoJournal {
 public:
  struct Entry {
    enum class Action { kWriteAttribute, kRemoveFolder };
    Action action;
    fs::path path;
    std::string value;
  };

  struct Undo {
    void operator()(const Entry* entry) const;
    UndoJournal* journal = nullptr;
  };
  // Undoes its change when it goes.
  using Change = std::unique_ptr<const Entry, Undo>;

  // Undoes whatever a former daemon left in `file`.
  explicit UndoJournal(fs::path file);

  Change SetAttribute(const fs::path& path, const std::string& value);
  Change MakeFolder(const fs::path& path);

  // Changes that could not be undone stay in the file, for the next try.
  bool empty() const { return entries_.empty(); }

 private:
  Change Record(Entry entry);
  void Revert(const Entry* entry);
  void Save() const;

  const fs::path file_;
  std::list<Entry> entries_;
};

}  // namespace tegraprof
