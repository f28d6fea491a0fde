// Virtual time, the threads that live in it, and the one source of chance.
// - A thread runs one task at a time. Time passes between tasks, and while a task blocks; other threads run meanwhile.
// - A process that is killed just stops, wherever its threads are. Its objects are never destroyed.
#pragma once

#include <fmt/format.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "common/net/scheduler.h"
#include "tests/sim/world/fibers.h"

namespace redoubt::sim {

using net::Task;

struct Process {
  std::string name;  // For the trace.
  bool alive = true;
  Instant paused_until{};
  Task after_task = [] {};
  std::function<void(const std::string& why)> on_exit = [](const std::string&) {};  // When it ends by itself.
};

struct Thread {
  Process& process;
  std::deque<Task> tasks;
  bool active = false;  // It is running a task, is blocked in one, or has a turn coming.
  Fibers::Fiber* parked = nullptr;
};

class World {
 public:
  World(std::uint64_t seed, bool traces);

  Instant now() const { return now_; }
  bool chance(double probability) { return random.fraction() < probability; }
  Micros up_to(Micros most) { return Micros(1 + random.below(most.count())); }
  decltype(auto) any_of(auto&& all) { return std::begin(all)[random.below(std::size(all))]; }

  void after(Micros delay, Task task);  // Outside any process, so it must not block.
  void run_for(Micros duration);

  Thread& start_thread(Process& process) { return threads_.emplace_back(process); }
  void post(Thread& thread, Task task);
  Thread* running() const { return running_; }

  // For the running thread.
  void block(Micros duration);
  void wait();  // Until wake().
  void wake(Thread& thread);
  [[noreturn]] void exit(const std::string& why);
  // Does `work` in no time: whatever would block returns at once.
  void instantly(const Task& work);
  bool may_block() const { return running_ != nullptr && !instant_; }

  // A rule is broken. Time stops, and only the first is kept.
  void fail(std::string violation);
  const std::string& violation() const { return violation_; }

  template <typename... Values>
  void trace(fmt::format_string<Values...> format, Values&&... values) const {
    if (traces_) print(fmt::vformat(format, fmt::make_format_args(values...)));
  }
  // Changes with the time of every event so far.
  std::uint64_t fingerprint() const { return fingerprint_; }

  Random random;

 private:
  struct Event {
    Instant due;
    std::uint64_t order;
    Task task;

    bool operator>(const Event& other) const { return due != other.due ? due > other.due : order > other.order; }
  };

  void loop();
  void give_turn(Thread& thread);
  void take_turn(Thread& thread);
  void print(const std::string& text) const;

  const bool traces_;
  Instant now_{Seconds(1000)};
  Instant until_{};
  std::vector<Event> events_;  // A heap.
  std::uint64_t last_order_ = 0;
  std::uint64_t fingerprint_ = 0;
  std::deque<Thread> threads_;
  Thread* running_ = nullptr;
  bool instant_ = false;
  std::string violation_;
  Fibers fibers_{[this] { loop(); }};
};

}  // namespace redoubt::sim
