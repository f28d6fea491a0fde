// One thread's event loop and its timers. Asio stays behind this header and connection.h.
// Everything here belongs to the loop's thread, except post() and stop().
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "common/base/time.h"

namespace boost::asio {
class io_context;
}

namespace redoubt::net {

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void run();  // Until stop().
  void stop();
  // Runs what is ready now, without waiting. For long work that must let other clients in; may be called in a handler.
  void poll();
  // Runs `task` after the handlers that are ready now.
  void post(std::function<void()> task);
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  boost::asio::io_context& context();  // For connection.cpp and Timer.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Its callback never runs after cancel(), another start or destruction, and may itself do any of them.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(Timer&&) noexcept = default;
  ~Timer();

  void at(Instant deadline, std::function<void()> callback);
  void after(Micros delay, std::function<void()> callback) { at(monotonic_now() + delay, std::move(callback)); }
  void every(Micros period, std::function<void()> callback);
  void cancel();
  bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A thread that runs tasks in order, for work that blocks: syncing a disk, freeing a huge value.
class Worker {
 public:
  explicit Worker(const char* name);
  ~Worker();  // Finishes the tasks already posted.

  void post(std::function<void()> task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redoubt::net
