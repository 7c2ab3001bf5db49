#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "collector/analysis/packing.h"
#include "collector/analysis/scratch_file.h"

namespace tegraprof {

struct SortSpace {
  size_t memory_bytes = 0;
  fs::path scratch_folder;

  SortSpace Share(size_t parts) const { return {memory_bytes / parts, scratch_folder}; }
};

// Sorts records of a plain key and some bytes. Those that exceed its memory go to disk in sorted
// runs, which are merged as they are read. Add all, Finish, then read as often as needed.
template <typename Key>
class ExternalSorter {
 public:
  class Cursor;

  explicit ExternalSorter(SortSpace space) : space_(std::move(space)) {}

  void Add(const Key& key, std::string_view payload = {}) {
    // Untouched pages cost nothing, whereas growing by doubling would overshoot the limit.
    if (size_++ == 0) {
      entries_.reserve(space_.memory_bytes / sizeof(Entry) + 1);
      if (!payload.empty()) payloads_.reserve(space_.memory_bytes);
    }
    const size_t needed = (entries_.size() + 1) * sizeof(Entry) + payloads_.size() + payload.size();
    if (needed > space_.memory_bytes) Spill();
    entries_.push_back(
        {key, static_cast<uint32_t>(payloads_.size()), static_cast<uint32_t>(payload.size())});
    payloads_ += payload;
  }

  void Finish() {
    if (runs_.empty()) return Sort();
    Spill();
    entries_.shrink_to_fit();
    payloads_.shrink_to_fit();
  }

  uint64_t size() const { return size_; }
  size_t runs_on_disk() const { return runs_.size(); }

 private:
  static constexpr size_t kBlockBytes = 256 << 10;

  struct Entry {
    Key key;
    uint32_t offset;
    uint32_t size;
  };

  struct Run {
    uint64_t begin;
    uint64_t end;
  };

  class RunReader;

  std::string_view Payload(const Entry& entry) const {
    return {payloads_.data() + entry.offset, entry.size};
  }

  void Sort() {
    std::sort(entries_.begin(), entries_.end(),
              [](const Entry& a, const Entry& b) { return a.key < b.key; });
  }

  void Spill() {
    if (entries_.empty()) return;
    Sort();
    if (!file_) file_.emplace(space_.scratch_folder);
    const uint64_t begin = file_->size();
    std::string block;
    for (const Entry& entry : entries_) {
      Pack(block, entry.key);
      PackText(block, Payload(entry));
      if (block.size() < kBlockBytes) continue;
      file_->Append(block);
      block.clear();
    }
    file_->Append(block);
    runs_.push_back({begin, file_->size()});
    entries_.clear();
    payloads_.clear();
  }

  SortSpace space_;
  uint64_t size_ = 0;
  std::vector<Entry> entries_;
  std::string payloads_;
  std::optional<ScratchFile> file_;
  std::vector<Run> runs_;
};

template <typename Key>
class ExternalSorter<Key>::RunReader {
 public:
  RunReader(const ScratchFile& file, Run run, size_t block_bytes)
      : file_(&file), unread_(run), block_bytes_(block_bytes) {}

  bool Next() {
    if (buffered_.empty() && unread_.begin == unread_.end) return false;
    Buffer(sizeof(Key) + sizeof(uint32_t));
    key_ = Unpack<Key>(buffered_);
    const auto size = Unpack<uint32_t>(buffered_);
    Buffer(size);
    payload_ = buffered_.substr(0, size);
    buffered_.remove_prefix(size);
    return true;
  }

  const Key& key() const { return key_; }
  std::string_view payload() const { return payload_; }

 private:
  void Buffer(size_t needed) {
    const size_t kept = buffered_.size();
    if (kept >= needed) return;
    const size_t more =
        std::min<uint64_t>(std::max(needed, block_bytes_) - kept, unread_.end - unread_.begin);
    block_.erase(0, block_.size() - kept);
    block_.resize(kept + more);
    file_->Read(unread_.begin, {block_.data() + kept, more});
    unread_.begin += more;
    buffered_ = block_;
  }

  const ScratchFile* file_;
  Run unread_;
  size_t block_bytes_;
  std::string block_;
  std::string_view buffered_;  // The end of block_.
  Key key_{};
  std::string_view payload_;
};

// Stands on the first record at once. What it returns lasts until Next.
template <typename Key>
class ExternalSorter<Key>::Cursor {
 public:
  explicit Cursor(const ExternalSorter& sorter) : sorter_(sorter) {
    readers_.reserve(sorter.runs_.size());
    for (const Run& run : sorter.runs_) {
      const size_t share = std::min(kBlockBytes, sorter.space_.memory_bytes / sorter.runs_.size());
      RunReader& reader = readers_.emplace_back(*sorter.file_, run, share);
      if (reader.Next()) heap_.push_back(&reader);
    }
    std::make_heap(heap_.begin(), heap_.end(), IsLater);
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  bool done() const { return position_ == sorter_.size_; }
  uint64_t position() const { return position_; }

  const Key& key() const {
    return heap_.empty() ? sorter_.entries_[position_].key : heap_.front()->key();
  }
  std::string_view payload() const {
    return heap_.empty() ? sorter_.Payload(sorter_.entries_[position_]) : heap_.front()->payload();
  }

  void Next() {
    ++position_;
    if (heap_.empty()) return;
    std::pop_heap(heap_.begin(), heap_.end(), IsLater);
    if (!heap_.back()->Next()) return heap_.pop_back();
    std::push_heap(heap_.begin(), heap_.end(), IsLater);
  }

 private:
  static bool IsLater(const RunReader* a, const RunReader* b) { return b->key() < a->key(); }

  const ExternalSorter& sorter_;
  uint64_t position_ = 0;
  std::vector<RunReader> readers_;
  std::vector<RunReader*> heap_;
};

}  // namespace tegraprof
