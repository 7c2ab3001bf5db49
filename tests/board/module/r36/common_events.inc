// SPDX-License-Identifier: MIT
// The events that are alike in all three R36 trace systems. Included inside each system's header.
// clang-format off

DECLARE_EVENT_CLASS(vboard_syncpoint_fence,
  TP_PROTO(u32 job, u32 syncpoint, u32 value),
  TP_ARGS(job, syncpoint, value),
  TP_STRUCT__entry(__field(u32, job_id) __field(u32, syncpt_id) __field(u32, threshold)),
  TP_fast_assign(__entry->job_id = job; __entry->syncpt_id = syncpoint; __entry->threshold = value;),
  TP_printk("job_id=%u syncpt_id=%u threshold=%u",
            __entry->job_id, __entry->syncpt_id, __entry->threshold));

DEFINE_EVENT(vboard_syncpoint_fence, job_prefence,
  TP_PROTO(u32 job, u32 syncpoint, u32 value), TP_ARGS(job, syncpoint, value));

DEFINE_EVENT(vboard_syncpoint_fence, job_postfence,
  TP_PROTO(u32 job, u32 syncpoint, u32 value), TP_ARGS(job, syncpoint, value));

TRACE_EVENT(job_timestamps,
  TP_PROTO(u32 job, u64 first_tick, u64 last_tick),
  TP_ARGS(job, first_tick, last_tick),
  TP_STRUCT__entry(__field(u32, job_id) __field(u64, begin) __field(u64, end)),
  TP_fast_assign(__entry->job_id = job; __entry->begin = first_tick; __entry->end = last_tick;),
  TP_printk("job_id=%u begin=%llu end=%llu", __entry->job_id, __entry->begin, __entry->end));
