#ifndef TESTS_BOARD_GUEST_WORKER_THREAD_H_
#define TESTS_BOARD_GUEST_WORKER_THREAD_H_

#include <pthread.h>

#include <condition_variable>
#include <future>
#include <mutex>
#include <queue>
#include <thread>
#include <utility>

namespace tegraprof::board {

// A named thread that runs tasks in the order given, and finishes them before it is destroyed.
template <typename Result>
class WorkerThread {
 public:
  explicit WorkerThread(const char* name) : thread_([this, name] { Serve(name); }) {}

  ~WorkerThread() {
    Push({});
    thread_.join();
  }

  template <typename Function>
  std::future<Result> Post(Function function) {
    Task task(std::move(function));
    std::future<Result> result = task.get_future();
    Push(std::move(task));
    return result;
  }

 private:
  // An empty one ends the thread.
  using Task = std::packaged_task<Result()>;

  void Push(Task task) {
    const std::lock_guard lock(mutex_);
    tasks_.push(std::move(task));
    has_task_.notify_one();
  }

  Task Pop() {
    std::unique_lock lock(mutex_);
    has_task_.wait(lock, [this] { return !tasks_.empty(); });
    Task task = std::move(tasks_.front());
    tasks_.pop();
    return task;
  }

  void Serve(const char* name) {
    pthread_setname_np(pthread_self(), name);
    for (Task task = Pop(); task.valid(); task = Pop()) task();
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::queue<Task> tasks_;
  std::thread thread_;
};

}  // namespace tegraprof::board

#endif  // TESTS_BOARD_GUEST_WORKER_THREAD_H_
