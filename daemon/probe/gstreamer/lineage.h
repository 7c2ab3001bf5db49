#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "daemon/probe/gstreamer/batch_meta.h"
#include "daemon/probe/pool_layout.h"

// Which input each output of an element comes from. It takes evidence, and never the nearest guess.
namespace tegraprof::probe {

struct ObjectPath {
  std::string text;
  size_t name_at = 0;
};

// A frame, as its source sent it.
struct Origin {
  std::shared_ptr<const ObjectPath> stream;
  uint64_t born;
  uint64_t pts;
  std::optional<BatchSlot> slot;
};
using Origins = std::shared_ptr<const std::vector<Origin>>;  // Null if unknown.

// What can tell one buffer from another.
struct BufferMarks {
  const void* memory;  // Outlives a copy of the buffer, but is reused by pools.
  size_t bytes;
  uint64_t offset;
  uint64_t pts;
  uint64_t time;  // Its running time, which encoders and muxers keep where they shift the pts.
  uint64_t duration;
};

struct Arrival {
  BufferMarks marks;
  uint32_t pad_index;
  uint64_t stamp;
  bool is_handed_over;
  Origins origins;
  bool has_left = false;
};

// The buffers that have lately entered an element that may change, hold, merge or split them.
class WorkerLineage {
 public:
  void Add(Arrival arrival);
  void Clear() { arrivals_.clear(); }
  // The earliest input, with the origins of all. `inside` is the stamp of the input that this
  // thread is still handing to the element, if any.
  std::optional<Arrival> Match(const BufferMarks& output, uint64_t inside);
  std::optional<Arrival> MatchBatch(std::span<const BatchSlot> slots);

 private:
  std::optional<Arrival> MatchTime(uint64_t BufferMarks::*clock, const BufferMarks& output);

  std::deque<Arrival> arrivals_;
};

// The buffers in a queue, which passes them on unchanged and in order, or drops them.
class QueueLineage {
 public:
  void Add(Arrival arrival);
  std::optional<Arrival> Match(const BufferMarks& output);
  // The end of the stream has left, so what has not is dropped.
  void Finish();

  // The drops that have become certain since the last call. Only the thread that fills the queue
  // may give its `level`, since no other knows that nothing has been added since it was read.
  uint64_t TakeDropped(std::optional<size_t> level);

 private:
  std::deque<Arrival> arrivals_;
  uint64_t forgotten_ = 0;  // Older than those, and either still in the queue or dropped.
  uint64_t passed_over_ = 0;
  uint64_t reported_ = 0;
  size_t in_this_push_ = 0;
  size_t largest_push_ = 1;
};

}  // namespace tegraprof::probe
