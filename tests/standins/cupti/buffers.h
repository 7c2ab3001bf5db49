// The client's buffers, from the request for one to its delivery.

#ifndef TESTS_STANDINS_CUPTI_BUFFERS_H_
#define TESTS_STANDINS_CUPTI_BUFFERS_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "tests/standins/cupti/client_clock.h"
#include "tests/standins/driver/activity.h"

namespace standin {

// Must never be destroyed: its worker thread runs until the process is gone.
class Buffers {
 public:
  using Request = void (*)(uint8_t** data, size_t* size, size_t* most_records);
  using Complete = void (*)(void* context, uint32_t stream, uint8_t* data, size_t size,
                            size_t valid);

  explicit Buffers(ClientClock& clock) : clock_(clock) {}

  void SetCallbacks(Request request, Complete complete);

  // False if there was no room for the record.
  bool Add(const Activity& activity, uint32_t thread);

  // Delivers each buffer whose work is all over; if forced, the others too.
  void Flush(bool forced);

 private:
  struct Entry {
    Activity activity;
    uint32_t thread;
  };
  // Records are laid out only at delivery, when it is known which of them have finished.
  struct Buffer {
    uint8_t* data = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    size_t valid = 0;
    int64_t finished_at = 0;
    bool full = false;
    std::vector<Entry> entries;

    bool HasRoom(size_t bytes) const {
      return !full && valid + bytes <= size && (most_records == 0 || entries.size() < most_records);
    }
  };
  enum class Which { kFullAndFinished, kFinished, kAll };

  bool Open(size_t first_record_size);
  void MarkFull(Buffer& buffer);
  void DeliverFullBuffersForEver();
  void Deliver(Which which);
  void LayOut(Buffer& buffer, int64_t now);

  ClientClock& clock_;
  std::atomic<Request> request_ = nullptr;
  std::atomic<Complete> complete_ = nullptr;

  std::mutex delivery_mutex_;  // Taken first. Makes a flush wait for the worker's delivery.
  std::mutex mutex_;           // Guards the rest.
  std::condition_variable became_full_;
  std::list<Buffer> buffers_;  // Only the last can have room.
  bool worker_started_ = false;
};

}  // namespace standin

#endif  // TESTS_STANDINS_CUPTI_BUFFERS_H_
