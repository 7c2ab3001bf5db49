#include "tests/standins/cupti/buffers.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "tests/standins/cupti/journal.h"
#include "tests/standins/cupti/records.h"
#include "tests/standins/raw_clock.h"

namespace standin {
namespace {

// Initial-exec, because LeakSanitizer can crash on the dynamic TLS of a library loaded by dlopen.
[[gnu::tls_model("initial-exec")]] thread_local bool inside_callback = false;

void Dump(const uint8_t* data, size_t size) {
  static unsigned count = 0;
  const char* folder = std::getenv("STANDIN_CUPTI_DUMP");
  if (folder == nullptr || *folder == '\0') return;
  char name[40];
  std::snprintf(name, sizeof name, "/%d-%06u.bin", getpid(), count++);
  const std::string path = folder + std::string(name);
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  const bool written = file != nullptr && std::fwrite(data, 1, size, file) == size;
  if (file == nullptr || std::fclose(file) != 0 || !written) std::perror(path.c_str());
}

}  // namespace

void Buffers::SetCallbacks(Request request, Complete complete) {
  complete_ = complete;
  request_ = request;
}

bool Buffers::Add(const Activity& activity, uint32_t thread) {
  const size_t size = RecordSize(activity.kind, Release());
  const std::lock_guard lock(mutex_);
  if (buffers_.empty() || !buffers_.back().HasRoom(size)) {
    if (!buffers_.empty()) MarkFull(buffers_.back());
    if (!Open(size)) return false;
  }
  Buffer& buffer = buffers_.back();
  buffer.entries.push_back({activity, thread});
  buffer.valid += size;
  buffer.finished_at = std::max(buffer.finished_at, activity.end);
  return true;
}

void Buffers::Flush(bool forced) {
  if (inside_callback) {
    LogHazard("flush from a buffer callback");
    return;
  }
  Deliver(forced ? Which::kAll : Which::kFinished);
}

bool Buffers::Open(size_t first_record_size) {
  const Request request = request_;
  if (request == nullptr) return false;
  Buffer buffer;
  inside_callback = true;
  request(&buffer.data, &buffer.size, &buffer.most_records);
  inside_callback = false;
  if (buffer.data == nullptr) {
    LogHazard("null buffer");
    return false;
  }
  if (reinterpret_cast<uintptr_t>(buffer.data) % 8 != 0) LogHazard("misaligned buffer");
  buffers_.push_back(buffer);
  return buffer.HasRoom(first_record_size);
}

void Buffers::MarkFull(Buffer& buffer) {
  buffer.full = true;
  if (!worker_started_) std::thread(&Buffers::DeliverFullBuffersForEver, this).detach();
  worker_started_ = true;
  became_full_.notify_one();
}

void Buffers::DeliverFullBuffersForEver() {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      became_full_.wait(lock, [&] { return !buffers_.empty() && buffers_.front().full; });
    }
    Deliver(Which::kFullAndFinished);
    SleepUntilRaw(RawNow() + 1'000'000);
  }
}

void Buffers::Deliver(Which which) {
  const std::lock_guard delivering(delivery_mutex_);
  std::list<Buffer> ready;
  int64_t now = 0;
  {
    const std::lock_guard lock(mutex_);
    now = RawNow();
    for (auto next = buffers_.begin(); next != buffers_.end();) {
      const auto buffer = next++;
      const bool due = buffer->finished_at <= now && (buffer->full || which == Which::kFinished);
      if (due || which == Which::kAll) ready.splice(ready.end(), buffers_, buffer);
    }
  }
  if (ready.empty()) return;
  clock_.Calibrate();
  inside_callback = true;
  for (Buffer& buffer : ready) {
    LayOut(buffer, now);
    Dump(buffer.data, buffer.valid);
    complete_.load()(nullptr, 0, buffer.data, buffer.size, buffer.valid);
  }
  inside_callback = false;
}

void Buffers::LayOut(Buffer& buffer, int64_t now) {
  // Odd places stay and even places are reversed, so that a call comes now before its work and now
  // after it, and neither times nor correlation ids rise.
  std::vector<Entry>& entries = buffer.entries;
  const size_t evens = (entries.size() + 1) / 2;
  for (size_t i = 0; i < evens / 2; ++i) std::swap(entries[2 * i], entries[2 * (evens - 1 - i)]);

  // Garbage also follows the last record, for a client that takes it to be longer than it is.
  std::memset(buffer.data, kGarbage, std::min(buffer.size, buffer.valid + sizeof(KernelRecord)));
  uint8_t* out = buffer.data;
  for (auto& [activity, thread] : entries) {
    const bool finished = activity.end <= now;
    activity.start = finished ? clock_.FromRaw(activity.start) : 0;
    activity.end = finished ? clock_.FromRaw(activity.end) : 0;
    out += WriteRecord(activity, thread, out);
  }
}

}  // namespace standin
