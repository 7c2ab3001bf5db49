// SPDX-License-Identifier: MIT
// job_submit as the tegra and nvdla_ftrace systems have it. Included inside each system's header.
// clang-format off

TRACE_EVENT(job_submit,
  TP_PROTO(const struct vboard_job* job, u32 fence_count),
  TP_ARGS(job, fence_count),
  TP_STRUCT__entry(
    __field(struct device *, dev)
    __field(u32, class_id) __field(u32, job_id) __field(u32, num_fences)
    __field(u64, hw_timestamp)),
  TP_fast_assign(
    __entry->dev = job->engine->device;
    __entry->class_id = job->engine->class_id;
    __entry->job_id = job->id;
    __entry->num_fences = fence_count;
    __entry->hw_timestamp = job->stamps.submit;),
  TP_printk("%s class=%02x id=%u fences=%u ts=%llu", dev_name(__entry->dev), __entry->class_id,
            __entry->job_id, __entry->num_fences, __entry->hw_timestamp));
