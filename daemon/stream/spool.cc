#include "daemon/stream/spool.h"

#include <algorithm>

#include "proto/framing.h"

namespace tegraprof {
namespace {

constexpr char kFellBehind[] =
    "the collector, or its link, fell behind by more than the daemon's spool_size";

// Roughly what an entry takes besides its bytes.
constexpr size_t kEntryOverhead = 256;

}  // namespace

void Spool::Append(wire::Frame frame, std::optional<Focus> audience) {
  frame.set_sequence(end());
  Entry entry{std::make_shared<const std::string>(EncodeFrame(frame)), audience};
  if (frame.has_chunk()) {
    const wire::Chunk& chunk = frame.chunk();
    entry.source = chunk.source();
    if (!chunk.provisional())
      entry.loss = {FromNs(chunk.start()), FromNs(chunk.end()), chunk.count()};
  } else if (frame.has_gap()) {
    entry.source = frame.gap().source();
    entry.loss = GapFromWire(frame.gap());
  }
  bytes_ += entry.bytes->size() + kEntryOverhead;
  entries_.push_back(std::move(entry));
  Trim();
}

void Spool::Trim() {
  while (!entries_.empty()) {
    const auto is_behind = [this](const Cursor* cursor) {
      return cursor->next_ == first_ && first_ < cursor->end_;
    };
    const bool has_room = bytes_ <= capacity_ || entries_.size() == 1;
    if (has_room && std::any_of(cursors_.begin(), cursors_.end(), is_behind)) return;
    for (Cursor* cursor : cursors_) {
      if (is_behind(cursor)) cursor->Miss(entries_.front());
    }
    bytes_ -= entries_.front().bytes->size() + kEntryOverhead;
    entries_.pop_front();
    ++first_;
  }
}

Spool::Cursor::Cursor(Spool& spool, std::set<std::string> sources, const Focus& focus)
    : spool_(spool), sources_(std::move(sources)), focus_(focus), next_(spool.end()) {
  spool_.cursors_.insert(this);
}

Spool::Cursor::~Cursor() {
  spool_.cursors_.erase(this);
  spool_.Trim();
}

bool Spool::Cursor::Wants(const Entry& entry) const {
  if (entry.audience && *entry.audience != focus_) return false;
  return entry.source.empty() || entry.source == kAnySource || sources_.contains(entry.source);
}

void Spool::Cursor::Miss(const Entry& entry) {
  ++next_;
  if (!entry.loss || !Wants(entry)) return;
  const Gap& loss = *entry.loss;
  const auto [missed, is_new] = missed_.try_emplace({entry.source, loss.lost.has_value()}, loss);
  Gap& gap = missed->second;
  gap.reason = kFellBehind;
  gap.start = std::min(gap.start, loss.start);
  gap.end = std::max(gap.end, loss.end);
  if (!is_new && gap.lost) *gap.lost += *loss.lost;
}

FrameBytes Spool::Cursor::Next() {
  if (!missed_.empty()) {
    const auto missed = missed_.extract(missed_.begin());
    return std::make_shared<const std::string>(
        EncodeFrame(GapFrame(missed.key().first, missed.mapped())));
  }
  FrameBytes bytes;
  while (!bytes && next_ < std::min(end_, spool_.end())) {
    const Entry& entry = spool_.entries_[next_++ - spool_.first_];
    if (Wants(entry)) bytes = entry.bytes;
  }
  spool_.Trim();
  return bytes;
}

}  // namespace tegraprof
