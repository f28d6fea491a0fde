// Virtual time, the machines that live in it, and the one source of chance.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "common/control/handshake.h"
#include "tests/sim/scenario.h"

namespace redoubt::sim {

class Socket;
using Task = std::function<void()>;

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Purpose { kControl, kReplica, kMove };

class Process {
 public:
  virtual ~Process() = default;
  virtual control::Identity identity() const = 0;
  virtual void accept(Socket socket, Purpose purpose, const control::Identity& peer) = 0;
  virtual void before_input() {}
  virtual void after_input() = 0;
};

// A machine with one address and at most one process.
struct Host {
  virtual ~Host() = default;
  virtual std::unique_ptr<Process> boot() = 0;
  virtual void wipe_disk() = 0;

  std::size_t index = 0;
  net::Address address;
  std::unique_ptr<Process> process;
  std::uint64_t life = 0;  // Rises when the process ends, which cancels its tasks.
  bool powered = true;
  Instant paused_until{};
  std::vector<Task> missed;  // What came due during a pause.
  Micros clock_lead{};
  Millis wall_skew{};
  Instant disk_stalled_until{};
};

class World {
 public:
  explicit World(const Scenario& setup) : scenario(setup), random(setup.seed) {}

  Instant now() const { return now_; }
  Instant clock_of(const Host& host) const { return now_ + host.clock_lead; }
  bool chance(double probability) { return random.fraction() < probability; }
  Micros up_to(Micros most) { return Micros(1 + random.below(most.count())); }
  // As long as a string's inline buffer allows, so that ids cost no allocation.
  std::string new_id(const std::string& prefix) { return fmt::format("{}.{}", prefix, ++last_id_); }
  bool sabotaged(Sabotage sabotage) const { return scenario.sabotage == sabotage; }

  void after(Micros delay, Task task) { schedule(now_ + delay, nullptr, std::move(task)); }
  // An input of the host's present process: it waits out a pause, and is dropped if the process ends first.
  void after(Host& host, Micros delay, Task task) { schedule(now_ + delay, &host, std::move(task)); }
  void run_for(Micros duration);

  void start(Host& host);
  void stop(Host& host);
  void pause(Host& host, Micros duration);

  template <typename... Values>
  void trace(fmt::format_string<Values...> format, Values&&... values) const {
    if (scenario.trace) print(fmt::vformat(format, fmt::make_format_args(values...)));
  }
  // Changes with the time of every event so far.
  std::uint64_t fingerprint() const { return fingerprint_; }

  const Scenario scenario;
  Random random;
  // Told when a process is at a delicate step, since faults at random times would seldom hit one.
  std::function<void(Host&)> on_delicate_step = [](Host&) {};

 private:
  struct Event {
    Instant due;
    std::uint64_t order;
    Host* host;
    std::uint64_t life;
    Task task;

    bool operator>(const Event& other) const { return due != other.due ? due > other.due : order > other.order; }
  };

  void schedule(Instant due, Host* host, Task task);
  void run_on(Host& host, const Task& task);
  void print(const std::string& text) const;

  Instant now_{};
  std::vector<Event> events_;  // A heap.
  std::uint64_t last_order_ = 0;
  std::uint64_t last_id_ = 0;
  std::uint64_t fingerprint_ = 0;
  const Host* running_ = nullptr;
};

// Runs one task on a host, unless it is set again or destroyed first.
class Timer {
 public:
  Timer(World& world, Host& host) : world_(world), host_(host) {}

  void after(Micros delay, Task task) { world_.after(host_, delay, guard(std::move(task))); }
  void cancel() { token_.reset(); }

 private:
  Task guard(Task task) {
    token_ = std::make_shared<Task>(std::move(task));
    return [weak = std::weak_ptr(token_)] {
      if (const auto alive = weak.lock()) (*alive)();
    };
  }

  World& world_;
  Host& host_;
  std::shared_ptr<Task> token_;
};

}  // namespace redoubt::sim
