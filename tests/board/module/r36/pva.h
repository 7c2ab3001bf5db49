// SPDX-License-Identifier: MIT
// What the parts of the R36 PVA module share.
#ifndef TESTS_BOARD_MODULE_R36_PVA_H_
#define TESTS_BOARD_MODULE_R36_PVA_H_

#include "core/engine.h"

#define PVA_QUEUE_COUNT 8
#define PVA_VPU_COUNT 2

// What firmware wrote into a task's buffer, which is not always the truth about that task.
struct pva_task_report {
  struct vboard_stamps stamps;
  u32 vpu;
};

// pva_debugfs.c
extern bool pva_stats_enabled;
extern u32 pva_profiling_level;
void pva_create_debugfs(struct vboard_engine* engine);
void pva_disarm_load_counting(void);

// pva_trace.c
void pva_accept(struct vboard_job* job);
void pva_log_submit(const struct vboard_job* job);
void pva_log_completion(struct vboard_job* job);
void pva_log_firmware_boot(const struct device* device);

#endif  // TESTS_BOARD_MODULE_R36_PVA_H_
