#include "tests/sim/world/world.h"

#include <algorithm>
#include <utility>

namespace redoubt::sim {

void World::schedule(Instant due, Host* host, Task task) {
  events_.push_back({std::max(due, now_), ++last_order_, host, host != nullptr ? host->life : 0, std::move(task)});
  std::push_heap(events_.begin(), events_.end(), std::greater());
}

void World::run_for(Micros duration) {
  constexpr std::size_t kMostEventsAtOnce = 100'000;
  const Instant end = now_ + duration;
  std::size_t at_once = 0;
  while (!events_.empty() && events_.front().due <= end) {
    std::pop_heap(events_.begin(), events_.end(), std::greater());
    Event event = std::move(events_.back());
    events_.pop_back();
    at_once = event.due == now_ ? at_once + 1 : 0;
    if (at_once > kMostEventsAtOnce) throw Violation("a process spins without letting time pass");
    now_ = event.due;
    fingerprint_ = fingerprint_ * 31 + now_.time_since_epoch().count();
    Host* host = event.host;
    if (host == nullptr) {
      event.task();
    } else if (host->life != event.life || !host->process) {
      continue;
    } else if (host->paused_until != Instant{}) {
      host->missed.push_back(std::move(event.task));
    } else {
      run_on(*host, event.task);
    }
  }
  now_ = end;
}

void World::run_on(Host& host, const Task& task) {
  running_ = &host;
  host.process->before_input();
  task();
  host.process->after_input();
  running_ = nullptr;
}

void World::start(Host& host) {
  if (host.process) return;
  host.powered = true;
  host.process = host.boot();
  trace("{} starts as {} in run {}", host.address.host, host.process->identity().id, host.process->identity().run.text);
  after(host, {}, [] {});
}

void World::stop(Host& host) {
  host.process.reset();
  ++host.life;
  host.paused_until = {};
  host.missed.clear();
}

void World::pause(Host& host, Micros duration) {
  if (!host.process) return;
  host.paused_until = std::max(host.paused_until, now_ + duration);
  after(duration, [this, &host] {
    if (host.paused_until > now_) return;
    host.paused_until = {};
    for (const Task& task : std::exchange(host.missed, {})) run_on(host, task);
  });
}

void World::print(const std::string& text) const {
  const double millis = static_cast<double>(now_.time_since_epoch().count()) / 1000;
  fmt::print("{:10.3f} {:4} {}\n", millis, running_ != nullptr ? running_->address.host : "", text);
}

}  // namespace redoubt::sim
