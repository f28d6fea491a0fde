#include "common/os/asio_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <ctime>
#include <list>
#include <thread>

namespace redoubt::os {

namespace asio = boost::asio;

namespace {

void await_signal(AsioLoop& loop, asio::signal_set& signals, std::function<void(int)> handler) {
  signals.async_wait([&loop, &signals, handler = std::move(handler)](boost::system::error_code failure, int number) {
    if (failure) return;
    await_signal(loop, signals, handler);
    loop.run_or_defer(net::Urgency::kOrdinary, [handler, number] { handler(number); });
  });
}

class AsioAlarm final : public net::Alarm {
 public:
  AsioAlarm(AsioLoop& loop, net::Urgency urgency) : loop_(loop), urgency_(urgency), timer_(loop.context()) {}

  void set(Instant deadline, net::Task task) override {
    timer_.expires_at(deadline);
    timer_.async_wait(
        [&loop = loop_, urgency = urgency_, task = std::move(task)](boost::system::error_code failure) mutable {
          if (!failure) loop.run_or_defer(urgency, std::move(task));
        });
  }

  void clear() override { timer_.cancel(); }

 private:
  AsioLoop& loop_;
  net::Urgency urgency_;
  asio::steady_timer timer_;
};

}  // namespace

struct AsioLoop::State {
  // Sockets are touched by one thread only, so they need no locks. post() and name lookups keep theirs.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(context);
  std::list<asio::signal_set> signal_sets;
};

AsioLoop::AsioLoop() : state_(std::make_unique<State>()) {}
AsioLoop::~AsioLoop() = default;

void AsioLoop::run() { state_->context.run(); }
void AsioLoop::stop() { state_->context.stop(); }

void AsioLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  asio::signal_set& set = state_->signal_sets.emplace_back(state_->context);
  for (const int number : signals) set.add(number);
  await_signal(*this, set, std::move(handler));
}

// Each command reads this. Asking the kernel's clock directly saves a call, which pays for the virtual one.
std::chrono::steady_clock::time_point AsioLoop::steady() const {
  timespec time;
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return std::chrono::steady_clock::time_point(Seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

std::chrono::system_clock::time_point AsioLoop::system() const { return std::chrono::system_clock::now(); }

BootTime AsioLoop::since_boot() const {
  timespec time;
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return BootTime(Seconds(time.tv_sec) + Micros(time.tv_nsec / 1000));
}

void AsioLoop::post(net::Task task, net::Urgency urgency) {
  asio::post(state_->context,
             [this, urgency, task = std::move(task)]() mutable { run_or_defer(urgency, std::move(task)); });
}

std::unique_ptr<net::Alarm> AsioLoop::make_alarm(net::Urgency urgency) {
  return std::make_unique<AsioAlarm>(*this, urgency);
}

void AsioLoop::poll() {
  constexpr int kMostHandlers = 256;  // Busy clients could otherwise keep the caller here for good.
  for (int i = 0; i < kMostHandlers; ++i) {
    // Asio counts the tasks that a handler posts only when that handler returns, and stops when its count of work falls
    // to zero. This may run such a task, so it is counted here. A count that is too high does no harm: stop() ends the
    // loop.
    state_->context.get_executor().on_work_started();
    if (state_->context.poll_one() == 0) return;
  }
}

void AsioLoop::poll_urgent() {
  ++interruptions_;
  poll();
  --interruptions_;
}

void AsioLoop::run_deferred() {
  while (interruptions_ == 0 && !deferred_.empty()) {
    const net::Task task = std::move(deferred_.front());
    deferred_.pop_front();
    task();
  }
}

void AsioLoop::sleep(Micros duration) { std::this_thread::sleep_for(duration); }

asio::io_context& AsioLoop::context() { return state_->context; }

}  // namespace redoubt::os
