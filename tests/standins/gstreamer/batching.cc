// standinmux and standindemux, after nvstreammux and nvstreamdemux. A batch is a new buffer with a
// timestamp of its own, made of the first `batch` frames to arrive on whichever pads. With
// `meta=0` it does not say which those were.
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/standins/gstreamer/element.h"
#include "tests/standins/gstreamer/nvds_meta.h"

namespace standin {
namespace {

struct Mux : ElementBase {
  static constexpr const char* kSinkPad = "sink_%u";
  static constexpr const char* kSourcePad = "src";
  static constexpr std::array kProperties{"batch", "meta"};

  GstFlowReturn Chain(GstPad* pad, GstBuffer* buffer) {
    const std::lock_guard lock(mutex);
    const auto index = static_cast<guint>(std::stoul(GST_PAD_NAME(pad) + sizeof "sink"));
    frames.push_back({.pad_index = index, .buf_pts = GST_BUFFER_PTS(buffer)});
    gst_buffer_unref(buffer);
    if (frames.size() < settings[0]) return GST_FLOW_OK;
    if (settings[1] == 0) frames.clear();
    GstBuffer* batch = NewBatch(frames, ++batches * 7);
    frames.clear();
    return gst_pad_push(Pad(kSourcePad), batch);
  }

  // The first of each kind goes on, and the last end of stream.
  gboolean Event(GstPad*, GstEvent* event) {
    const std::lock_guard lock(mutex);
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_EOS ? ++ended == element->numsinkpads : seen.insert(type).second)
      return gst_pad_push_event(Pad(kSourcePad), event);
    gst_event_unref(event);
    return TRUE;
  }

  std::mutex mutex;
  std::vector<NvDsFrameMeta> frames;
  std::set<GstEventType> seen;
  guint64 batches = 0;
  int ended = 0;
};

struct Demux : ElementBase {
  static constexpr const char* kSinkPad = "sink";
  static constexpr const char* kSourcePad = "src_%u";
  static constexpr std::array<const char*, 0> kProperties{};

  GstFlowReturn Chain(GstPad*, GstBuffer* batch) {
    for (const GList* node = gst_buffer_get_nvds_batch_meta(batch)->frame_meta_list; node;
         node = node->next) {
      const auto* frame = static_cast<const NvDsFrameMeta*>(node->data);
      gst_pad_push(Pad(("src_" + std::to_string(frame->pad_index)).c_str()),
                   NewBatch({frame, 1}, frame->buf_pts));
    }
    gst_buffer_unref(batch);
    return GST_FLOW_OK;
  }

  gboolean Event(GstPad* pad, GstEvent* event) {
    if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS)
      return gst_pad_event_default(pad, GST_OBJECT(element), event);
    gst_event_unref(event);
    return TRUE;
  }
};

}  // namespace

bool RegisterBatching(GstPlugin* plugin) {
  return ElementType<Mux>::Register(plugin, "standinmux") &&
         ElementType<Demux>::Register(plugin, "standindemux");
}

}  // namespace standin
