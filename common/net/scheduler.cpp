#include "common/net/scheduler.h"

#include <cstdint>
#include <utility>

namespace redoubt::net {

struct Timer::State : std::enable_shared_from_this<State> {
  State(Scheduler& scheduler, Urgency urgency) : clock(scheduler), alarm(scheduler.make_alarm(urgency)) {}

  void arm(Instant deadline, Micros period, Task callback) {
    pending = true;
    alarm->set(deadline, [self = shared_from_this(), armed = ++generation, period, callback = std::move(callback)] {
      if (self->generation != armed) return;
      self->pending = false;
      if (period > Micros::zero()) self->arm(self->clock.now() + period, period, callback);
      callback();
    });
  }

  const Clock& clock;
  std::unique_ptr<Alarm> alarm;
  std::uint64_t generation = 0;
  bool pending = false;
};

Timer::Timer(Scheduler& scheduler, Urgency urgency) : state_(std::make_shared<State>(scheduler, urgency)) {}

Timer::~Timer() {
  if (state_) cancel();
}

void Timer::at(Instant deadline, Task callback) { state_->arm(deadline, Micros::zero(), std::move(callback)); }
void Timer::after(Micros delay, Task callback) { at(state_->clock.now() + delay, std::move(callback)); }

void Timer::every(Micros period, Task callback) {
  state_->arm(state_->clock.now() + period, period, std::move(callback));
}

void Timer::cancel() {
  ++state_->generation;
  state_->pending = false;
  state_->alarm->clear();
}

bool Timer::pending() const { return state_->pending; }

DeferredTask::DeferredTask(Scheduler& scheduler, Task work)
    : scheduler_(scheduler), state_(std::make_shared<State>(State{std::move(work)})) {}

void DeferredTask::soon() {
  if (std::exchange(state_->posted, true)) return;
  scheduler_.post([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) {
      state->posted = false;
      state->work();
    }
  });
}

}  // namespace redoubt::net
