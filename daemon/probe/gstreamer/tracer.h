#pragma once

#include <gst/gst.h>

#include <atomic>
#include <span>

#include "daemon/probe/gstreamer/routes.h"
#include "daemon/probe/hook_api.h"

namespace tegraprof::probe {

struct StreamingThread;

// Writes a record as each element calls into another, and as it returns.
class PipelineTracer {
 public:
  explicit PipelineTracer(const HookApi& hooks) : hooks_(hooks) {}

  void BeginPush(GstPad* pad, GstBuffer* buffer);
  void BeginPush(GstPad* pad, GstBufferList* list);
  void BeginPull(GstPad* pad);
  void BeginEvent(GstPad* pad, GstEvent* event);
  void BeginQuery(GstPad* pad, GstQuery* query);
  void End(GstPad* pad, pool::Transfer transfer, GstBuffer* pulled = nullptr);

  // A link or a bin has changed.
  void ForgetRoutes() { ++topology_; }

 private:
  struct Entering;

  template <typename Describe>
  void Begin(GstPad* pad, pool::Transfer transfer, bool is_of_interest, const Describe& describe);
  void Follow(Entering& call, GstBuffer* buffer);
  Origins Depart(Entering& call, GstBuffer* buffer, const BufferMarks& marks);
  void Arrive(Entering& call, const BufferMarks& marks, Origins origins);
  enum class QueueMoment { kFilled, kEmptied, kFinished };
  pool::QueueState QueueStateOf(const Port& port, QueueMoment moment);
  std::unique_lock<std::mutex> Lock(ElementState& state) const;
  std::shared_ptr<const Route> RouteOf(StreamingThread& thread, GstPad* pad,
                                       pool::Transfer transfer) const;
  uint64_t Now();

  const HookApi& hooks_;
  std::atomic<uint64_t> topology_ = 1;
  // Buffers that passed unseen between captures make what elements remember useless.
  std::atomic<uint64_t> epoch_ = 1;
  std::atomic<bool> was_dormant_ = false;
};

}  // namespace tegraprof::probe
