#include "tests/standins/gstreamer/nvds_meta.h"

#include <vector>

namespace standin {
namespace {

struct Batch {
  ~Batch() { g_list_free(meta.frame_meta_list); }

  std::vector<NvDsFrameMeta> frames;
  NvDsBatchMeta meta{};
};

GQuark BatchKey() { return g_quark_from_static_string("standin-batch"); }

}  // namespace

NvDsBatchMeta* gst_buffer_get_nvds_batch_meta(GstBuffer* buffer) {
  auto* batch = static_cast<Batch*>(gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), BatchKey()));
  return batch ? &batch->meta : nullptr;
}

GstBuffer* NewBatch(std::span<const NvDsFrameMeta> frames, GstClockTime pts) {
  auto* batch = new Batch{{frames.begin(), frames.end()}};
  for (NvDsFrameMeta& frame : batch->frames)
    batch->meta.frame_meta_list = g_list_append(batch->meta.frame_meta_list, &frame);
  GstBuffer* buffer = gst_buffer_new_allocate(nullptr, 64, nullptr);
  GST_BUFFER_PTS(buffer) = pts;
  gst_mini_object_set_qdata(GST_MINI_OBJECT(buffer), BatchKey(), batch,
                            [](gpointer ended) { delete static_cast<Batch*>(ended); });
  return buffer;
}

}  // namespace standin
