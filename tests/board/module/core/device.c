// SPDX-License-Identifier: MIT
// /dev/vboard, and the core module's entry point.
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/counters.h"
#include "core/scheduler.h"
#include "core/timeline.h"
#include "core/truth.h"

static long submit_jobs(const void __user* argument) {
  struct vboard_submit submit;
  struct vboard_request requests[VBOARD_MAX_BATCH];

  if (copy_from_user(&submit, argument, sizeof(submit))) return -EFAULT;
  if (submit.count > VBOARD_MAX_BATCH) return -EINVAL;
  void __user* user_requests = u64_to_user_ptr(submit.requests);
  const size_t size = submit.count * sizeof(requests[0]);
  if (copy_from_user(requests, user_requests, size)) return -EFAULT;
  const int error = vboard_submit(&submit, requests);
  if (error) return error;
  return copy_to_user(user_requests, requests, size) ? -EFAULT : 0;
}

static long wait_for_fence(const void __user* argument) {
  struct vboard_fence fence;

  if (copy_from_user(&fence, argument, sizeof(fence))) return -EFAULT;
  mutex_lock(&vboard_lock);
  const bool exists = vboard_fence_exists(&fence);
  mutex_unlock(&vboard_lock);
  return exists ? vboard_fence_wait(&fence) : -EINVAL;
}

static long new_cpu_fence(struct vboard_fence* newest_of_file, void __user* argument) {
  mutex_lock(&vboard_lock);
  const struct vboard_fence fence = *newest_of_file = vboard_new_cpu_fence();
  mutex_unlock(&vboard_lock);
  return copy_to_user(argument, &fence, sizeof(fence)) ? -EFAULT : 0;
}

static long signal_fence(const void __user* argument) {
  struct vboard_fence fence;

  if (copy_from_user(&fence, argument, sizeof(fence))) return -EFAULT;
  return vboard_signal(&fence);
}

static long handle_ioctl(struct file* file, unsigned int command, unsigned long address) {
  void __user* argument = (void __user*)address;
  switch (command) {
    case VBOARD_SUBMIT:
      return submit_jobs(argument);
    case VBOARD_WAIT:
      return wait_for_fence(argument);
    case VBOARD_NEW_CPU_FENCE:
      return new_cpu_fence(file->private_data, argument);
    case VBOARD_SIGNAL:
      return signal_fence(argument);
    default:
      return -ENOTTY;
  }
}

static int open_device(struct inode* inode, struct file* file) {
  file->private_data = kzalloc(sizeof(struct vboard_fence), GFP_KERNEL);
  return file->private_data ? 0 : -ENOMEM;
}

// A killed program must not leave a queue blocked for the tests after it.
static int release_device(struct inode* inode, struct file* file) {
  const struct vboard_fence* newest_cpu_fence = file->private_data;
  if (newest_cpu_fence->timeline) vboard_signal(newest_cpu_fence);
  kfree(newest_cpu_fence);
  return 0;
}

static const struct file_operations device_operations = {.owner = THIS_MODULE,
                                                         .open = open_device,
                                                         .release = release_device,
                                                         .unlocked_ioctl = handle_ioctl};

static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "vboard", .fops = &device_operations, .mode = 0666};

static int __init core_init(void) {
  vboard_timelines_init();
  vboard_scheduler_init();
  int error = vboard_counters_init();
  if (error) return error;
  error = misc_register(&device);
  if (!error) {
    error = vboard_truth_init();
    if (error) misc_deregister(&device);
  }
  if (error) vboard_counters_exit();
  return error;
}
module_init(core_init);

MODULE_DESCRIPTION("tegraprof virtual board: synthetic engines");
MODULE_LICENSE("Dual MIT/GPL");
