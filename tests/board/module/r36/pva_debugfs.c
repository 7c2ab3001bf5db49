// SPDX-License-Identifier: MIT
// /sys/kernel/debug/pva0 as R36 has it.
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/seq_file.h>

#include "core/counters.h"
#include "r36/pva.h"

#define FULL_LOAD 10000

bool pva_stats_enabled;
u32 pva_profiling_level;

// One window for all readers, who therefore split the time between them.
static DEFINE_MUTEX(window_lock);
static u64 window_start;
static u64 window_end;
static u64 busy_at_window_end[VBOARD_MAX_UNITS];
static bool armed;

void pva_disarm_load_counting(void) { WRITE_ONCE(armed, false); }

static void release_power(struct device* device) {
  pm_runtime_mark_last_busy(device);
  pm_runtime_put_autosuspend(device);
}

// Plays the firmware, which learns the switch's state only with a read. The read that arms it
// gets an empty window.
static void close_window(const struct vboard_engine* engine, u64 loads[PVA_VPU_COUNT]) {
  const bool was_armed = armed;
  armed = READ_ONCE(pva_stats_enabled);
  if (!armed) return;

  u64 busy[VBOARD_MAX_UNITS];
  const u64 now = vboard_read_busy_ticks(engine, busy);
  window_start = was_armed ? window_end : now;
  window_end = now;
  for (int vpu = 0; vpu < PVA_VPU_COUNT; ++vpu) {
    if (window_end > window_start) {
      loads[vpu] = FULL_LOAD * (busy[vpu] - busy_at_window_end[vpu]) / (window_end - window_start);
    }
    busy_at_window_end[vpu] = busy[vpu];
  }
}

static int show_vpu_stats(struct seq_file* out, void* unused) {
  const struct vboard_engine* engine = out->private;
  u64 loads[PVA_VPU_COUNT] = {};

  vboard_count(VBOARD_VPU_STATS_READS);
  mutex_lock(&window_lock);
  // A read wakes nothing, but puts off the sleep of an engine that is awake.
  if (pm_runtime_get_if_active(engine->device, true) > 0) {
    close_window(engine, loads);
    release_power(engine->device);
  }
  seq_printf(out, "%llu\n%llu\n%llu\n%llu\n", window_start, window_end, loads[0], loads[1]);
  mutex_unlock(&window_lock);
  return 0;
}

static int open_vpu_stats(struct inode* inode, struct file* file) {
  return single_open(file, show_vpu_stats, inode->i_private);
}

// No seek, as on the board.
static const struct file_operations vpu_stats_fops = {
    .owner = THIS_MODULE, .open = open_vpu_stats, .read = seq_read, .release = single_release};

// Stands for the files that a profiler must not read, since that powers the engine.
static int leave_alone_show(struct seq_file* out, void* unused) {
  const struct vboard_engine* engine = out->private;
  vboard_count(VBOARD_LEAVE_ALONE_READS);
  pm_runtime_get_sync(engine->device);
  seq_puts(out, "synthetic\n");
  release_power(engine->device);
  return 0;
}
DEFINE_SHOW_ATTRIBUTE(leave_alone);

void pva_create_debugfs(struct vboard_engine* engine) {
  struct dentry* folder = debugfs_create_dir(engine->name, NULL);
  debugfs_create_bool("stats_enabled", 0644, folder, &pva_stats_enabled);
  debugfs_create_u32("profiling_level", 0644, folder, &pva_profiling_level);
  debugfs_create_file("vpu_stats", 0644, folder, engine, &vpu_stats_fops);
  debugfs_create_file("firmware_version", 0444, folder, engine, &leave_alone_fops);
  debugfs_create_file("r5_crashdump", 0444, folder, engine, &leave_alone_fops);
}
