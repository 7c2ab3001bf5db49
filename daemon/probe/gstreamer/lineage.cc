#include "daemon/probe/gstreamer/lineage.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace tegraprof::probe {
namespace {

using pool::kNoTimestamp;

constexpr size_t kMostInWorker = 1024;
constexpr size_t kMostInQueue = 4096;
// An input that has had one output may have more, as in a tee or a payloader.
constexpr size_t kKeptAfterLeaving = 16;
// A loop in the pipeline would add to them for ever.
constexpr size_t kMostOrigins = 256;

// Several inputs of one output.
class Merger {
 public:
  void Note(Arrival& input) {
    input.has_left = true;
    if (!earliest_ || input.stamp < earliest_->stamp) earliest_ = input;
  }
  void Add(const Origin& origin) {
    if (origins_.size() < kMostOrigins) origins_.push_back(origin);
  }
  std::optional<Arrival> Result() && {
    if (earliest_) {
      earliest_->origins = origins_.empty()
                               ? nullptr
                               : std::make_shared<const std::vector<Origin>>(std::move(origins_));
    }
    return std::move(earliest_);
  }

 private:
  std::optional<Arrival> earliest_;
  std::vector<Origin> origins_;
};

std::span<const Origin> OriginsOf(const Arrival& input) {
  return input.origins ? std::span<const Origin>(*input.origins) : std::span<const Origin>();
}

// Whether `input` is that frame on its way into the batch, or the batch itself.
bool MergeSlot(Arrival& input, const BatchSlot& slot, Merger& merger) {
  const std::span<const Origin> origins = OriginsOf(input);
  const bool is_frame = input.pad_index == slot.pad_index && slot.pts != kNoTimestamp &&
                        (input.marks.pts == slot.pts || input.marks.time == slot.pts) &&
                        !input.has_left;
  bool found = is_frame;
  for (Origin origin : origins) {
    if (!is_frame && origin.slot != slot) continue;
    origin.slot = slot;
    merger.Add(origin);
    found = true;
  }
  if (found) merger.Note(input);
  return found;
}

}  // namespace

void WorkerLineage::Add(Arrival arrival) {
  arrivals_.push_back(std::move(arrival));
  while (arrivals_.size() > (arrivals_.front().has_left ? kKeptAfterLeaving : kMostInWorker))
    arrivals_.pop_front();
}

// The very buffer is better evidence than a time, which a muxer may shift onto another frame's.
std::optional<Arrival> WorkerLineage::Match(const BufferMarks& output, uint64_t inside) {
  const auto same = std::find_if(arrivals_.rbegin(), arrivals_.rend(), [&](const Arrival& input) {
    return input.marks.memory == output.memory;
  });
  if (same != arrivals_.rend()) {
    // Otherwise its address may have been freed and used again.
    const bool is_held =
        same->stamp == inside || (!same->has_left && same->marks.bytes == output.bytes);
    if (is_held || (output.pts != kNoTimestamp && same->marks.pts == output.pts)) {
      same->has_left = true;
      return *same;
    }
  }
  std::optional<Arrival> input = MatchTime(&BufferMarks::time, output);
  return input ? input : MatchTime(&BufferMarks::pts, output);
}

// Of each pad, the input that has the output's time or, as in a mixer or with sound, lasts over it.
std::optional<Arrival> WorkerLineage::MatchTime(uint64_t BufferMarks::*clock,
                                                const BufferMarks& output) {
  const uint64_t time = output.*clock;
  if (time == kNoTimestamp) return std::nullopt;
  const bool may_be_within = clock == &BufferMarks::time && output.duration != kNoTimestamp;
  std::vector<Arrival*> chosen;
  for (Arrival& input : arrivals_) {
    const uint64_t start = input.marks.*clock;
    const bool lasts_over_it = may_be_within && start < time &&
                               input.marks.duration != kNoTimestamp &&
                               time - start < input.marks.duration;
    if (start != time && !lasts_over_it) continue;
    const auto rival = std::find_if(chosen.begin(), chosen.end(), [&](const Arrival* each) {
      return each->pad_index == input.pad_index;
    });
    if (rival == chosen.end()) {
      chosen.push_back(&input);
    } else if ((*rival)->marks.*clock < start ||
               ((*rival)->marks.*clock == start && (*rival)->has_left)) {
      *rival = &input;
    } else if ((*rival)->marks.*clock == start) {
      input.has_left = true;  // A later packet of the same frame.
    }
  }
  // A frame that is only shown again does not delay the new ones beside it.
  const auto is_new = [](const Arrival* input) { return !input->has_left; };
  if (std::any_of(chosen.begin(), chosen.end(), is_new)) std::erase_if(chosen, std::not_fn(is_new));
  Merger merger;
  for (Arrival* input : chosen) {
    merger.Note(*input);
    for (const Origin& origin : OriginsOf(*input)) merger.Add(origin);
  }
  return std::move(merger).Result();
}

std::optional<Arrival> WorkerLineage::MatchBatch(std::span<const BatchSlot> slots) {
  Merger merger;
  for (const BatchSlot& slot : slots) {
    auto input = arrivals_.rbegin();
    while (input != arrivals_.rend() && !MergeSlot(*input, slot, merger)) ++input;
  }
  return std::move(merger).Result();
}

void QueueLineage::Add(Arrival arrival) {
  const bool is_same_list = !arrivals_.empty() && arrivals_.back().stamp == arrival.stamp;
  in_this_push_ = is_same_list ? in_this_push_ + 1 : 1;
  largest_push_ = std::max(largest_push_, in_this_push_);
  if (arrivals_.size() == kMostInQueue) {
    arrivals_.pop_front();
    ++forgotten_;
  }
  arrivals_.push_back(std::move(arrival));
}

std::optional<Arrival> QueueLineage::Match(const BufferMarks& output) {
  const auto find = [&](bool by_memory) {
    return std::find_if(arrivals_.begin(), arrivals_.end(), [&](const Arrival& input) {
      const BufferMarks& marks = input.marks;
      return (by_memory ? marks.memory == output.memory : marks.bytes == 0) &&
             marks.pts == output.pts && marks.offset == output.offset;
    });
  };
  auto same = find(true);
  // After a drop the queue may copy a buffer to flag it, and an empty one has no memory to keep.
  if (same == arrivals_.end() && output.bytes == 0 && forgotten_ == 0) same = find(false);
  if (same == arrivals_.end()) {
    if (forgotten_ > 0) --forgotten_;
    return std::nullopt;
  }
  Arrival input = std::move(*same);
  passed_over_ += std::exchange(forgotten_, 0) + (same - arrivals_.begin());
  arrivals_.erase(arrivals_.begin(), std::next(same));
  return input;
}

void QueueLineage::Finish() {
  passed_over_ += std::exchange(forgotten_, 0) + arrivals_.size();
  arrivals_.clear();
}

uint64_t QueueLineage::TakeDropped(std::optional<size_t> level) {
  // One push may have left the queue, and not yet have been pushed.
  const size_t unaccounted = forgotten_ + arrivals_.size();
  const size_t missing = level ? unaccounted - std::min(unaccounted, *level + largest_push_) : 0;
  const uint64_t certain = std::max(reported_, passed_over_ + missing);
  return certain - std::exchange(reported_, certain);
}

}  // namespace tegraprof::probe
