// SPDX-License-Identifier: MIT
// The R36 PVA device and its runtime power management.
#include "r36/pva.h"

#include <linux/module.h>
#include <linux/pm_domain.h>
#include <linux/pm_runtime.h>

#include "core/counters.h"

#define AUTOSUSPEND_MS 500

static struct vboard_engine engine = {
    .id = VBOARD_PVA0,
    .name = "pva0",
    .device_name = "16000000.pva0",
    .class_id = 0xf1,
    .queue_count = PVA_QUEUE_COUNT,
    .unit_count = PVA_VPU_COUNT,
    .max_batch = VBOARD_MAX_BATCH,
    .allowed_flags = VBOARD_SEMAPHORE | VBOARD_OUT_OF_ORDER | VBOARD_EARLY_COMPLETION |
                     VBOARD_ZERO_TIMES | VBOARD_STALE_TIMES,
    .prepare_us = 35,
    .post_us = 18,
    .accept = pva_accept,
    .log_submit = pva_log_submit,
    .log_completion = pva_log_completion,
};

static int power_up(struct device* device) {
  vboard_count(VBOARD_PVA_POWER_UPS);
  pva_disarm_load_counting();
  pva_log_firmware_boot(device);
  return 0;
}

static int power_down(struct device* device) {
  vboard_count(VBOARD_PVA_POWER_DOWNS);
  return 0;
}

static struct dev_pm_domain power_domain = {
    .ops = {.runtime_resume = power_up, .runtime_suspend = power_down}};

static int __init pva_init(void) {
  const int error = vboard_create_devices(&engine, 1);
  if (error) return error;
  dev_pm_domain_set(engine.device, &power_domain);
  pm_runtime_set_autosuspend_delay(engine.device, AUTOSUSPEND_MS);
  pm_runtime_use_autosuspend(engine.device);
  pm_runtime_enable(engine.device);
  vboard_add_engine(&engine);
  pva_create_debugfs(&engine);
  return 0;
}
module_init(pva_init);

MODULE_DESCRIPTION("tegraprof virtual board: R36 PVA");
MODULE_LICENSE("Dual MIT/GPL");
