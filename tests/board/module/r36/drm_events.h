// SPDX-License-Identifier: MIT
// The tegra trace system of R36.
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tegra

#if !defined(TESTS_BOARD_MODULE_R36_DRM_EVENTS_H_) || defined(TRACE_HEADER_MULTI_READ)
#define TESTS_BOARD_MODULE_R36_DRM_EVENTS_H_

#include <linux/device.h>
#include <linux/tracepoint.h>
// clang-format off

#include "core/engine.h"
#include "r36/common_events.inc"
#include "r36/submit_event.inc"

// clang-format on
#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH r36
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE drm_events
#include <trace/define_trace.h>
