// SPDX-License-Identifier: MIT
// Which tegra_pva events R36 emits for a task, under which switch, and in what order.
#include "core/clock.h"
#include "core/counters.h"
#include "r36/pva.h"

#define CREATE_TRACE_POINTS
#include "r36/pva_events.h"

#define UNSTAMPED (VBOARD_ZERO_TIMES | VBOARD_STALE_TIMES)
#define FIRST_PROGRAM_ID 100

struct queue_state {
  u32 task_count;
  u32 driver_counter;
  struct pva_task_report last_report;
};

static struct queue_state queues[PVA_QUEUE_COUNT];

void pva_accept(struct vboard_job* job) {
  struct queue_state* queue = &queues[job->queue];
  u32* flags = &job->request.flags;

  job->id = job->queue << 24 | (queue->task_count++ & 0xffffff);
  // Logged as a threshold, though it is none: it counts tasks and their syncpoint fences.
  queue->driver_counter += *flags & VBOARD_SEMAPHORE ? 1 : 2;
  job->driver_counter = queue->driver_counter;

  // Firmware stamps a task only if asked to at submission.
  const bool stamps_wanted = READ_ONCE(pva_stats_enabled) || READ_ONCE(pva_profiling_level);
  if (!stamps_wanted && !(*flags & UNSTAMPED)) *flags |= VBOARD_STALE_TIMES;
}

void pva_log_submit(const struct vboard_job* job) {
  if (!READ_ONCE(pva_profiling_level) || (job->request.flags & UNSTAMPED)) return;
  VBOARD_TRACE(TEGRA_PVA, job_submit, job, FIRST_PROGRAM_ID + job->queue, job->queue + 1);
  for (int i = 0; i < job->request.prefence_count; ++i) {
    const struct vboard_fence* fence = &job->request.prefences[i];
    if (vboard_is_semaphore(fence)) {
      VBOARD_TRACE(TEGRA_PVA, job_prefence_semaphore, job->id, fence);
    } else {
      VBOARD_TRACE(TEGRA_PVA, job_prefence, job->id, fence->timeline, fence->threshold);
    }
  }
}

// Reads the task's buffer, and leaves in the job's flags what was really found there.
static struct pva_task_report read_report(struct vboard_job* job) {
  struct pva_task_report* last = &queues[job->queue].last_report;
  u32* flags = &job->request.flags;

  if (!(*flags & UNSTAMPED)) {
    *last = (struct pva_task_report){.stamps = job->stamps, .vpu = job->unit};
  } else if ((*flags & VBOARD_ZERO_TIMES) || !last->stamps.end) {
    *flags = (*flags & ~UNSTAMPED) | VBOARD_ZERO_TIMES;
    return (struct pva_task_report){};
  }
  return *last;
}

void pva_log_completion(struct vboard_job* job) {
  const struct pva_task_report report = read_report(job);
  const struct vboard_fence* fence = &job->request.postfence;
  const u32 level = READ_ONCE(pva_profiling_level);

  if (READ_ONCE(pva_stats_enabled)) {
    VBOARD_TRACE(TEGRA_PVA, nvpva_task_timestamp, job, &report);
    VBOARD_TRACE(TEGRA_PVA, nvpva_task_stats, job, &report);
  }
  if (level == 0) return;

  VBOARD_TRACE(TEGRA_PVA, job_timestamps, job->id, report.stamps.begin, report.stamps.end);
  if (vboard_is_semaphore(fence)) {
    VBOARD_TRACE(TEGRA_PVA, job_postfence_semaphore, job->id, fence);
  } else {
    VBOARD_TRACE(TEGRA_PVA, job_postfence, job->id, fence->timeline, fence->threshold);
  }
  if (level == 1) {
    VBOARD_TRACE(TEGRA_PVA, pva_job_base_event, job, &report);
  } else {
    VBOARD_TRACE(TEGRA_PVA, pva_job_ext_event, job, &report);
  }
}

void pva_log_firmware_boot(const struct device* device) {
  VBOARD_TRACE(TEGRA_PVA, nvpva_write, device, vboard_now());
}
