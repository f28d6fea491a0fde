#include "common/net/event_loop.h"

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

namespace redoubt::net {

namespace asio = boost::asio;

namespace {

void await_signal(asio::signal_set& signals, std::function<void(int)> handler) {
  signals.async_wait([&signals, handler = std::move(handler)](boost::system::error_code failure, int number) {
    if (failure) return;
    await_signal(signals, handler);
    handler(number);
  });
}

}  // namespace

struct EventLoop::State {
  // Sockets are touched by one thread only, so they need no locks. post() and name lookups keep theirs.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(context);
  std::list<asio::signal_set> signal_sets;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() { state_->context.run(); }
void EventLoop::stop() { state_->context.stop(); }

void EventLoop::poll() {
  constexpr int kMostHandlers = 256;  // Busy clients could otherwise keep the caller here for good.
  for (int i = 0; i < kMostHandlers && state_->context.poll_one() > 0; ++i) {
  }
}

void EventLoop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }

void EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  asio::signal_set& set = state_->signal_sets.emplace_back(state_->context);
  for (const int number : signals) set.add(number);
  await_signal(set, std::move(handler));
}

asio::io_context& EventLoop::context() { return state_->context; }

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : timer(context) {}

  void arm(Instant deadline, Micros period, std::function<void()> callback) {
    pending = true;
    timer.expires_at(deadline);
    timer.async_wait([self = shared_from_this(), armed = ++generation, period,
                      callback = std::move(callback)](boost::system::error_code) {
      // Asio may have queued this handler before a cancel, so its error code is not enough.
      if (self->generation != armed) return;
      self->pending = false;
      if (period > Micros::zero()) self->arm(monotonic_now() + period, period, callback);
      callback();
    });
  }

  asio::steady_timer timer;
  std::uint64_t generation = 0;
  bool pending = false;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}

Timer::~Timer() {
  if (state_) cancel();
}

void Timer::at(Instant deadline, std::function<void()> callback) {
  state_->arm(deadline, Micros::zero(), std::move(callback));
}

void Timer::every(Micros period, std::function<void()> callback) {
  state_->arm(monotonic_now() + period, period, std::move(callback));
}

void Timer::cancel() {
  ++state_->generation;
  state_->pending = false;
  state_->timer.cancel();
}

bool Timer::pending() const { return state_->pending; }

struct Worker::State {
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(context);
  std::thread thread{[this] { context.run(); }};
};

Worker::Worker(const char* name) : state_(std::make_unique<State>()) {
  pthread_setname_np(state_->thread.native_handle(), name);
}

Worker::~Worker() {
  state_->work.reset();
  state_->thread.join();
}

void Worker::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }

}  // namespace redoubt::net
