#include "link/event_loop.h"

#include <fcntl.h>

// Boost 1.74 uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

namespace tegraprof {

namespace asio = boost::asio;
using Error = boost::system::error_code;

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  context_->run();
  context_->restart();
}

void EventLoop::Stop() { context_->stop(); }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::function<void()> call;
  uint64_t generation = 0;  // A wait that has expired can no longer be cancelled.
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() = default;

void Timer::After(Nanos delay, std::function<void()> call) {
  state_->call = std::move(call);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), mine = ++state_->generation](Error) {
    const std::shared_ptr<State> state = weak.lock();
    if (state && state->generation == mine) std::exchange(state->call, nullptr)();
  });
}

void Timer::Cancel() {
  ++state_->generation;
  state_->call = nullptr;
  state_->timer.cancel();
}

bool Timer::is_set() const { return static_cast<bool>(state_->call); }

struct ReadWatch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, int descriptor, std::function<void()> on_readable)
      : watched(context, fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), call(std::move(on_readable)) {}

  void Wait() {
    watched.async_wait(asio::posix::stream_descriptor::wait_read, [weak = weak_from_this()](Error) {
      const std::shared_ptr<State> state = weak.lock();
      if (!state) return;
      state->call();
      state->Wait();
    });
  }

  asio::posix::stream_descriptor watched;
  std::function<void()> call;
};

ReadWatch::ReadWatch(EventLoop& loop, int descriptor, std::function<void()> call)
    : state_(std::make_shared<State>(loop.context(), descriptor, std::move(call))) {
  state_->Wait();
}

ReadWatch::~ReadWatch() = default;

}  // namespace tegraprof
