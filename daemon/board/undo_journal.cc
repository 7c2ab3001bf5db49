#include "daemon/board/undo_journal.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "base/errors.h"

namespace tegraprof {
namespace {

using Action = UndoJournal::Entry::Action;

constexpr std::string_view kWrite = "write";
constexpr std::string_view kRemove = "rmdir";

void Apply(const UndoJournal::Entry& entry) {
  // An unloaded driver has taken its files, and our changes, with it.
  if (!fs::exists(entry.path)) return;
  if (entry.action == Action::kRemoveFolder) {
    if (rmdir(entry.path.c_str()) != 0) ThrowErrno("cannot remove " + entry.path.string());
  } else if (TryReadAttribute(entry.path) != entry.value) {
    WriteAttribute(entry.path, entry.value);
  }
}

}  // namespace

void UndoJournal::Undo::operator()(const Entry* entry) const { journal->Revert(entry); }

UndoJournal::UndoJournal(fs::path file) : file_(std::move(file)) {
  std::ifstream lines(file_);
  std::string verb;
  for (Entry entry{}; lines >> verb >> entry.path >> std::quoted(entry.value);) {
    entry.action = verb == kRemove ? Action::kRemoveFolder : Action::kWriteAttribute;
    entries_.push_back(entry);
  }
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    spdlog::info("restoring {}, which an earlier daemon left changed", entry->path.string());
    Revert(&*entry++);
  }
}

UndoJournal::Change UndoJournal::SetAttribute(const fs::path& path, const std::string& value) {
  Entry entry{Action::kWriteAttribute, path, ReadAttribute(path)};
  // If an earlier undo failed, the value to go back to is still that one's.
  entries_.remove_if([&](const Entry& earlier) {
    if (earlier.path == path) entry.value = earlier.value;
    return earlier.path == path;
  });
  Change change = Record(std::move(entry));
  WriteAttribute(path, value);
  return change;
}

UndoJournal::Change UndoJournal::MakeFolder(const fs::path& path) {
  Change change = Record({Action::kRemoveFolder, path});
  if (mkdir(path.c_str(), 0700) != 0) ThrowErrno("cannot create " + path.string());
  return change;
}

UndoJournal::Change UndoJournal::Record(Entry entry) {
  Change change(&entries_.emplace_back(std::move(entry)), Undo{this});
  Save();
  return change;
}

void UndoJournal::Revert(const Entry* entry) {
  try {
    Apply(*entry);
    entries_.remove_if([entry](const Entry& candidate) { return &candidate == entry; });
    Save();
  } catch (const std::system_error& error) {
    spdlog::error("could not put the board back as it was: {}", error.what());
  }
}

void UndoJournal::Save() const {
  if (entries_.empty()) {
    fs::remove(file_);
    return;
  }
  std::ostringstream lines;
  for (const Entry& entry : entries_) {
    lines << (entry.action == Action::kRemoveFolder ? kRemove : kWrite) << ' ' << entry.path << ' '
          << std::quoted(entry.value) << '\n';
  }
  ReplaceFile(file_, lines.str());
}

}  // namespace tegraprof
