// SPDX-License-Identifier: MIT
// Plays the hardware: decides when each job runs, and has its driver report it.
#ifndef TESTS_BOARD_MODULE_CORE_SCHEDULER_H_
#define TESTS_BOARD_MODULE_CORE_SCHEDULER_H_

#include <linux/mutex.h>

#include "core/engine.h"

// Guards every job, queue and timeline, and the truth log.
extern struct mutex vboard_lock;

void vboard_scheduler_init(void);

// These take the lock. vboard_submit fills in each request's post-fence.
int vboard_submit(const struct vboard_submit* submit, struct vboard_request* requests);
int vboard_signal(const struct vboard_fence* cpu_fence);

#endif  // TESTS_BOARD_MODULE_CORE_SCHEDULER_H_
