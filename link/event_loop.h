#pragma once

#include <functional>
#include <memory>

#include "base/raw_time.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

// Asio behind a narrow door, since its headers are slow to compile. Nothing here calls back after
// it has been destroyed, and a callback may destroy it.
namespace tegraprof {

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Returns after Stop, and may then be called again.
  void Run();
  void Stop();

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  ~Timer();

  // Replaces what was set before.
  void After(Nanos delay, std::function<void()> call);
  void Cancel();
  bool is_set() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Calls back whenever the descriptor is readable.
class ReadWatch {
 public:
  ReadWatch(EventLoop& loop, int descriptor, std::function<void()> call);
  ReadWatch(const ReadWatch&) = delete;
  ~ReadWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tegraprof
