// SPDX-License-Identifier: MIT
// The system counter, in whose ticks every hardware stamp is made.
#ifndef TESTS_BOARD_MODULE_CORE_CLOCK_H_
#define TESTS_BOARD_MODULE_CORE_CLOCK_H_

#include <linux/types.h>

u64 vboard_now(void);
// Rounds up.
u64 vboard_us_to_ticks(u64 microseconds);
u64 vboard_ticks_to_ns(u64 ticks);
// The CLOCK_MONOTONIC_RAW time of a counter value that is not in the future.
u64 vboard_raw_time(u64 stamp);

#endif  // TESTS_BOARD_MODULE_CORE_CLOCK_H_
