#pragma once

#include <gst/gst.h>

#include <mutex>

#include "daemon/probe/gstreamer/lineage.h"

// The real elements at the two ends of a link, with the bins' ghost pads seen through.
namespace tegraprof::probe {

// What is kept of one element, for as long as it lives. Streaming threads share it.
struct ElementState {
  std::mutex mutex;
  uint64_t epoch = 0;  // The tracer's, when it last remembered a buffer; 0 to forget them all.
  WorkerLineage worker;
  std::map<uint16_t, QueueLineage> queues;  // By lane.
  bool hands_over = false;
  bool takes_bytes = false;        // Its input is not yet divided into frames.
  std::deque<Origin> frames_done;  // The latest to reach a sink.
};

// Reads a queue's properties, without keeping the queue alive.
class QueueGauge {
 public:
  explicit QueueGauge(gpointer object);
  QueueGauge(const QueueGauge&) = delete;
  ~QueueGauge() { g_weak_ref_clear(&object_); }

  // Negative if the queue has gone. Takes the queue's lock, which is free while it pushes a buffer.
  int Level() const;
  bool IsLeaky() const;

 private:
  std::optional<int> Read(const char* property) const;

  mutable GWeakRef object_{};
  bool may_leak_;
};

// One pad of an element.
struct Port {
  std::shared_ptr<ElementState> state;
  ObjectPath element;
  std::shared_ptr<const ObjectPath> stream;  // What frames born here are called.
  uint32_t pad_index = 0;  // As in sink_3; otherwise a number that no other pad has.
  uint16_t lane = 0;
  bool is_source = false;
  bool is_sink = false;
  bool pulls = false;
  bool is_queue = false;
  std::unique_ptr<QueueGauge> gauge;
  std::optional<BatchReader> batches;
};

struct Route {
  Port caller;
  Port callee;
  std::string paths;
  pool::ElementPaths layout{};
};

enum class PadSide { kCaller, kCallee };

// Null for a ghost pad, whose call only repeats another, and for a pad that leads nowhere.
std::shared_ptr<const Route> FindRoute(GstPad* pad, PadSide side);

// What it held is gone, and its next run may use the same timestamps.
void NoteStopped(GstElement* element);

pool::ElementPaths JoinPaths(const ObjectPath& first, const ObjectPath& second, std::string& text);

}  // namespace tegraprof::probe
