#include "tests/sim/world/world.h"

#include <algorithm>
#include <cstdio>

#include "common/base/log.h"

namespace redoubt::sim {
namespace {

constexpr Micros kLongestTask{12};

}  // namespace

World::World(std::uint64_t seed, bool traces) : random(seed), traces_(traces) {
  log::set_level(traces ? log::Level::kInfo : log::Level::kOff);
  log::redirect([this](log::Level, const std::string& text) { print(text); });
}

void World::after(Micros delay, Task task) {
  events_.push_back({now_ + std::max(delay, Micros(0)), ++last_order_, std::move(task)});
  std::ranges::push_heap(events_, std::greater());
}

void World::run_for(Micros duration) {
  until_ = now_ + duration;
  fibers_.run();
  if (violation_.empty()) now_ = until_;
}

void World::loop() {
  while (violation_.empty() && !events_.empty() && events_.front().due <= until_) {
    std::ranges::pop_heap(events_, std::greater());
    now_ = events_.back().due;
    const Task task = std::move(events_.back().task);
    events_.pop_back();
    fingerprint_ = fingerprint_ * 1099511628211 + now_.time_since_epoch().count();
    task();
  }
}

void World::post(Thread& thread, Task task) {
  if (!thread.process.alive) return;
  thread.tasks.push_back(std::move(task));
  if (!std::exchange(thread.active, true)) give_turn(thread);
}

void World::give_turn(Thread& thread) {
  after(std::max(thread.process.paused_until - now_, Micros(0)) + up_to(kLongestTask),
        [this, &thread] { take_turn(thread); });
}

void World::take_turn(Thread& thread) {
  Process& process = thread.process;
  if (!process.alive) return;
  if (process.paused_until > now_) return give_turn(thread);
  running_ = &thread;
  if (thread.parked != nullptr) fibers_.resume(std::exchange(thread.parked, nullptr));
  std::string refusal;
  try {
    const Task task = std::move(thread.tasks.front());
    thread.tasks.pop_front();
    task();
  } catch (const StartupError& failure) {
    refusal = failure.what();
  } catch (const std::exception& failure) {
    fail(fmt::format("{} threw: {}", process.name, failure.what()));
  }
  if (!refusal.empty()) exit(refusal);
  process.after_task();
  running_ = nullptr;
  thread.active = !thread.tasks.empty();
  if (thread.active) give_turn(thread);
}

void World::block(Micros duration) {
  if (!may_block()) return;
  after(duration, [this, &thread = *running_] { take_turn(thread); });
  wait();
}

void World::wait() {
  REDOUBT_CHECK(may_block());
  std::exchange(running_, nullptr)->parked = fibers_.current();
  fibers_.park();
}

void World::wake(Thread& thread) { give_turn(thread); }

void World::exit(const std::string& why) {
  trace("exits: {}", why);
  Process& process = std::exchange(running_, nullptr)->process;
  process.alive = false;
  process.on_exit(why);
  fibers_.restart_loop();
}

void World::instantly(const Task& work) {
  const bool was = std::exchange(instant_, true);
  work();
  instant_ = was;
}

void World::fail(std::string violation) {
  trace("VIOLATION: {}", violation);
  if (violation_.empty()) violation_ = std::move(violation);
}

void World::print(const std::string& text) const {
  const double seconds = std::chrono::duration<double>(now_.time_since_epoch() - Seconds(1000)).count();
  fmt::print("{:10.6f} {:>9} {}\n", seconds, running_ != nullptr ? running_->process.name : "", text);
  std::fflush(stdout);
}

}  // namespace redoubt::sim
