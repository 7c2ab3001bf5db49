// A stand-in for DeepStream's libnvdsgst_meta.so, with the fields in the order of its API
// reference.
#pragma once

#include <gst/gst.h>

#include <span>

namespace standin {

struct NvDsBaseMeta {
  void* batch_meta;
  gint meta_type;
  void* context;
  void* copy_func;
  void* release_func;
};

struct NvDsFrameMeta {
  NvDsBaseMeta base_meta;
  guint pad_index;
  guint batch_id;
  gint frame_num;
  guint64 buf_pts;
  guint64 ntp_timestamp;
};

struct NvDsBatchMeta {
  NvDsBaseMeta base_meta;
  guint max_frames_in_batch;
  guint num_frames_in_batch;
  void* frame_meta_pool;
  void* obj_meta_pool;
  void* classifier_meta_pool;
  void* display_meta_pool;
  void* user_meta_pool;
  void* label_info_meta_pool;
  GList* frame_meta_list;
};

#pragma GCC visibility push(default)
extern "C" NvDsBatchMeta* gst_buffer_get_nvds_batch_meta(GstBuffer* buffer);
GstBuffer* NewBatch(std::span<const NvDsFrameMeta> frames, GstClockTime pts);
#pragma GCC visibility pop

}  // namespace standin
