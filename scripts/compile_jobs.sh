# shellcheck shell=bash
# How many compilers to run at once. One takes up to 1 GB, and a small Jetson has more cores than
# that allows.
compile_jobs() {
  awk -v cores="$(nproc)" -v chosen="${CMAKE_BUILD_PARALLEL_LEVEL:-}" '/^MemTotal/ {
    fit = int($2 / 1200000); print chosen ? chosen : fit < 1 ? 1 : fit < cores ? fit : cores
  }' /proc/meminfo
}
