// One thread's clock, tasks and timers. Everything here belongs to that thread, except post().
//
// Long work, such as a script, lets other clients in by calling poll_urgent() from the middle of a handler. Only what
// was marked urgent runs there. All other tasks, timers and connections wait until that handler has returned, so their
// owners never see half of a command.
#pragma once

#include <functional>
#include <memory>

#include "common/base/clock.h"

namespace redoubt::net {

using Task = std::function<void()>;

enum class Urgency { kOrdinary, kUrgent };

// What a Timer is made of. Setting it again, or destroying it, may or may not stop an earlier task from running.
class Alarm {
 public:
  virtual ~Alarm() = default;
  virtual void set(Instant deadline, Task task) = 0;
  virtual void clear() = 0;
};

class Scheduler : public Clock {
 public:
  // Runs `task` after the handlers that are ready now.
  virtual void post(Task task, Urgency urgency = Urgency::kOrdinary) = 0;
  virtual std::unique_ptr<Alarm> make_alarm(Urgency urgency) = 0;

  // These run what is ready now, without waiting, and may be called in a handler.
  virtual void poll() = 0;
  virtual void poll_urgent() = 0;
  virtual void sleep(Micros duration) = 0;  // Nothing runs meanwhile.
};

// Its callback never runs after cancel(), another start or destruction, and may itself do any of them.
class Timer {
 public:
  explicit Timer(Scheduler& scheduler, Urgency urgency = Urgency::kOrdinary);
  Timer(Timer&&) noexcept = default;
  ~Timer();

  void at(Instant deadline, Task callback);
  void after(Micros delay, Task callback);
  void every(Micros period, Task callback);
  void cancel();
  bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Work that runs once soon, however often it is asked for meanwhile. Cancelled by destruction.
class DeferredTask {
 public:
  DeferredTask(Scheduler& scheduler, Task work);

  void soon();

 private:
  struct State {
    Task work;
    bool posted = false;
  };

  Scheduler& scheduler_;
  std::shared_ptr<State> state_;
};

}  // namespace redoubt::net
