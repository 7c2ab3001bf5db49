#include "daemon/probe/gstreamer/tracer.h"

#include <sched.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/raw_time.h"

namespace tegraprof::probe {

using pool::RecordType;
using pool::Transfer;

// The thread's CPU time. Reading it is a system call, so calls that follow closely on one reading
// take the thread to have been running since.
class CpuTimer {
 public:
  uint64_t Read() {
    const RawTime now = RawClock::Now();
    if (now - read_at_ > kReach) {
      reading_ = ReadClock(CLOCK_THREAD_CPUTIME_ID);
      read_at_ = now;
    }
    return (reading_ + (now - read_at_)).count();
  }

 private:
  static constexpr auto kReach = std::chrono::microseconds(10);

  RawTime read_at_;
  Nanos reading_{};
};

struct StreamingThread {
  struct Call {
    const GstPad* pad;
    Transfer transfer;
    uint16_t depth;                      // Of the calls made within it.
    std::shared_ptr<const Route> route;  // Null if it is not recorded.
    uint64_t stamp = 0;
    uint32_t id = 0;
    std::vector<Origin> frames;  // Those that end with it, at a sink.
  };

  static StreamingThread& Current() {
    // Unlike a thread_local, it outlives the main thread's exit handlers.
    static GPrivate key =
        G_PRIVATE_INIT([](gpointer ended) { delete static_cast<StreamingThread*>(ended); });
    if (!g_private_get(&key)) g_private_set(&key, new StreamingThread);
    return *static_cast<StreamingThread*>(g_private_get(&key));
  }

  // The stamp of the buffer that this thread is handing to the element, or 0.
  uint64_t InputOf(const ElementState& element) const {
    const auto input = std::find_if(calls.rbegin(), calls.rend(),
                                    [](const Call& call) { return call.route != nullptr; });
    return input != calls.rend() && input->route->callee.state.get() == &element ? input->stamp : 0;
  }

  std::vector<Call> calls;
  CpuTimer cpu;
  uint64_t topology = 0;
  std::unordered_map<const GstPad*, std::shared_ptr<const Route>> routes[2];  // By PadSide.
  std::string text;
};

struct PipelineTracer::Entering {
  const Route& route;
  StreamingThread::Call& call;
  uint64_t callers_input;
  pool::ElementEnter record;
  GstSegment segment;
};

namespace {

// Only a hook whose counterpart never came can make them this many.
constexpr size_t kMostNestedCalls = 4096;
constexpr size_t kFramesRemembered = 64;

void ReadSegment(GstPad* pad, GstSegment& segment) {
  segment.format = GST_FORMAT_UNDEFINED;
  GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  if (!event) return;
  gst_event_copy_segment(event, &segment);
  gst_event_unref(event);
}

BufferMarks MarksOf(GstBuffer* buffer, const GstSegment& segment) {
  const uint64_t pts = GST_BUFFER_PTS(buffer);
  const void* memory = buffer;
  if (gst_buffer_n_memory(buffer) > 0) memory = gst_buffer_peek_memory(buffer, 0);
  const uint64_t time = segment.format == GST_FORMAT_TIME
                            ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, pts)
                            : pts;
  return {memory, gst_buffer_get_size(buffer), GST_BUFFER_OFFSET(buffer), pts,
          time,   GST_BUFFER_DURATION(buffer)};
}

// A frame that reaches a sink in several buffers ends with the first.
bool IsNewAtSink(ElementState& sink, const Origin& frame) {
  std::deque<Origin>& done = sink.frames_done;
  const auto is_same = [&](const Origin& other) {
    return other.born == frame.born && other.pts == frame.pts &&
           other.stream->text == frame.stream->text;
  };
  if (std::any_of(done.rbegin(), done.rend(), is_same)) return false;
  if (done.size() == kFramesRemembered) done.pop_front();
  done.push_back(frame);
  return true;
}

}  // namespace

uint64_t PipelineTracer::Now() {
  const uint64_t stamp = hooks_.stamp(pool::Api::kGstreamer);
  const bool is_dormant = stamp == 0;
  if (was_dormant_.load(std::memory_order_relaxed) != is_dormant &&
      was_dormant_.exchange(is_dormant) != is_dormant && is_dormant)
    ++epoch_;
  return stamp;
}

std::unique_lock<std::mutex> PipelineTracer::Lock(ElementState& state) const {
  std::unique_lock lock(state.mutex);
  if (const uint64_t epoch = epoch_; std::exchange(state.epoch, epoch) != epoch) {
    state.worker.Clear();
    state.queues.clear();
  }
  return lock;
}

std::shared_ptr<const Route> PipelineTracer::RouteOf(StreamingThread& thread, GstPad* pad,
                                                     Transfer transfer) const {
  if (const uint64_t topology = topology_; std::exchange(thread.topology, topology) != topology) {
    for (auto& routes : thread.routes) routes.clear();
  }
  // The hook of a query names the pad that answers it.
  const PadSide side = transfer == Transfer::kQuery ? PadSide::kCallee : PadSide::kCaller;
  const auto [route, is_new] = thread.routes[static_cast<size_t>(side)].try_emplace(pad);
  if (is_new) route->second = FindRoute(pad, side);
  return route->second;
}

// Calls are tracked while dormant too, so that a capture which begins in one knows its depth.
template <typename Describe>
void PipelineTracer::Begin(GstPad* pad, Transfer transfer, bool is_of_interest,
                           const Describe& describe) {
  StreamingThread& thread = StreamingThread::Current();
  if (thread.calls.size() == kMostNestedCalls) thread.calls.clear();
  const uint16_t depth = thread.calls.empty() ? 0 : thread.calls.back().depth;
  StreamingThread::Call call{pad, transfer, static_cast<uint16_t>(depth + is_of_interest)};
  if (is_of_interest) call.stamp = Now();
  if (call.stamp != 0) call.route = RouteOf(thread, pad, transfer);
  if (const Route* route = call.route.get()) {
    Entering entering{*route,
                      call,
                      thread.InputOf(*route->caller.state),
                      {.cpu_ns = thread.cpu.Read(),
                       .pts = pool::kNoTimestamp,
                       .paths = route->layout,
                       .depth = depth,
                       .core = static_cast<uint16_t>(sched_getcpu()),
                       .transfer = transfer}};
    if (route->caller.is_source) entering.record.flags |= pool::kCallerIsSource;
    if (route->caller.is_sink) entering.record.flags |= pool::kCallerIsSink;
    describe(entering);
    call.id =
        hooks_.begin(RecordType::kElementEnter, call.stamp, BytesOf(entering.record), route->paths);
  }
  thread.calls.push_back(std::move(call));
}

void PipelineTracer::BeginPush(GstPad* pad, GstBuffer* buffer) {
  Begin(pad, Transfer::kPush, true, [&](Entering& call) {
    ReadSegment(pad, call.segment);
    Follow(call, buffer);
    call.record.caller_queue = QueueStateOf(call.route.caller, QueueMoment::kEmptied);
  });
}

void PipelineTracer::BeginPush(GstPad* pad, GstBufferList* list) {
  Begin(pad, Transfer::kPush, true, [&](Entering& call) {
    ReadSegment(pad, call.segment);
    for (guint index = 0; index < gst_buffer_list_length(list); ++index)
      Follow(call, gst_buffer_list_get(list, index));
    call.record.caller_queue = QueueStateOf(call.route.caller, QueueMoment::kEmptied);
  });
}

void PipelineTracer::BeginPull(GstPad* pad) {
  Begin(pad, Transfer::kPull, true, [](Entering& call) { call.record.buffers = 1; });
}

// An encoder starts on its caps and drains on the end of the stream, which must not be charged to
// the element that sent them.
void PipelineTracer::BeginEvent(GstPad* pad, GstEvent* event) {
  Begin(pad, Transfer::kEvent, GST_PAD_IS_SRC(pad) && GST_EVENT_IS_SERIALIZED(event),
        [&](Entering& call) {
          if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
            call.record.caller_queue = QueueStateOf(call.route.caller, QueueMoment::kFinished);
          if (GST_EVENT_TYPE(event) != GST_EVENT_FLUSH_STOP) return;
          const Port& flushed = call.route.callee;
          const auto lock = Lock(*flushed.state);
          flushed.state->worker.Clear();
          flushed.state->queues.erase(flushed.lane);
        });
}

void PipelineTracer::BeginQuery(GstPad* pad, GstQuery* query) {
  Begin(pad, Transfer::kQuery, GST_PAD_IS_SINK(pad) && GST_QUERY_IS_SERIALIZED(query),
        [](Entering&) {});
}

void PipelineTracer::Follow(Entering& call, GstBuffer* buffer) {
  const BufferMarks marks = MarksOf(buffer, call.segment);
  if (call.record.buffers++ == 0) call.record.pts = marks.pts;
  call.record.bytes += marks.bytes;
  Arrive(call, marks, Depart(call, buffer, marks));
}

Origins PipelineTracer::Depart(Entering& call, GstBuffer* buffer, const BufferMarks& marks) {
  const Port& port = call.route.caller;
  const auto born_here = [&] {
    return std::make_shared<const std::vector<Origin>>(
        1, Origin{port.stream, call.call.stamp, marks.pts});
  };
  if (port.is_source || port.pulls) return born_here();

  const std::vector<BatchSlot> slots =
      port.batches ? port.batches->Slots(buffer) : std::vector<BatchSlot>();
  ElementState& state = *port.state;
  const auto lock = Lock(state);
  // A batch's own timestamp says nothing of its frames.
  std::optional<Arrival> input = port.is_queue   ? state.queues[port.lane].Match(marks)
                                 : slots.empty() ? state.worker.Match(marks, call.callers_input)
                                                 : state.worker.MatchBatch(slots);
  if (!input) {
    if (state.takes_bytes && call.segment.format == GST_FORMAT_TIME) return born_here();
    ++call.record.unmatched;
    return nullptr;
  }
  state.hands_over |= call.callers_input == 0;
  if (call.record.entered_caller == 0) {
    call.record.entered_caller = input->stamp;
    if (input->is_handed_over) call.record.flags |= pool::kCallerHandedOver;
  }
  return std::move(input->origins);
}

void PipelineTracer::Arrive(Entering& call, const BufferMarks& marks, Origins origins) {
  const Port& port = call.route.callee;
  ElementState& state = *port.state;
  const auto lock = Lock(state);
  if (port.is_sink) {
    call.record.untraced += !origins;
    for (size_t index = 0; origins && index < origins->size(); ++index) {
      if (IsNewAtSink(state, (*origins)[index])) call.call.frames.push_back((*origins)[index]);
    }
    return;
  }
  state.takes_bytes = call.segment.format == GST_FORMAT_BYTES;
  const bool hands_over = port.is_queue || state.hands_over;
  if (hands_over) call.record.flags |= pool::kCalleeHandsOver;
  Arrival arrival{marks, port.pad_index, call.call.stamp, hands_over, std::move(origins)};
  port.is_queue ? state.queues[port.lane].Add(std::move(arrival))
                : state.worker.Add(std::move(arrival));
}

pool::QueueState PipelineTracer::QueueStateOf(const Port& port, QueueMoment moment) {
  const bool is_finished = moment == QueueMoment::kFinished;
  if (!port.gauge) return {};
  pool::QueueState queue{is_finished ? 0 : port.gauge->Level(), port.lane};
  if (queue.buffers < 0) return queue;
  {
    const auto lock = Lock(*port.state);
    QueueLineage& lineage = port.state->queues[port.lane];
    if (is_finished) lineage.Finish();
    queue.newly_dropped = lineage.TakeDropped(
        moment == QueueMoment::kFilled ? std::optional<size_t>(queue.buffers) : std::nullopt);
  }
  // Other queues lose buffers only when the pipeline stops.
  if (queue.newly_dropped > 0 && !port.gauge->IsLeaky()) queue.newly_dropped = 0;
  return queue;
}

void PipelineTracer::End(GstPad* pad, Transfer transfer, GstBuffer* pulled) {
  StreamingThread& thread = StreamingThread::Current();
  const auto found =
      std::find_if(thread.calls.rbegin(), thread.calls.rend(),
                   [&](const auto& call) { return call.pad == pad && call.transfer == transfer; });
  if (found == thread.calls.rend()) return;
  const StreamingThread::Call call = std::move(*found);
  thread.calls.erase(std::next(found).base(), thread.calls.end());
  const uint64_t stamp = call.route ? Now() : 0;
  if (stamp == 0) return;

  const Port& callee = call.route->callee;
  pool::ElementLeave record{thread.cpu.Read(), pulled ? gst_buffer_get_size(pulled) : 0};
  if (transfer == Transfer::kPush) record.callee_queue = QueueStateOf(callee, QueueMoment::kFilled);
  hooks_.end(RecordType::kElementLeave, call.id, stamp, BytesOf(record));
  for (const Origin& frame : call.frames) {
    const pool::FrameDone done{frame.born, frame.pts,
                               JoinPaths(*frame.stream, callee.element, thread.text)};
    hooks_.begin(RecordType::kFrameDone, stamp, BytesOf(done), thread.text);
  }
}

}  // namespace tegraprof::probe
