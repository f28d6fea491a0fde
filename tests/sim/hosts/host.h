// A computer that runs one of the real programs, under a supervisor that starts it again when it exits.
#pragma once

#include <memory>
#include <string>

#include "common/base/signal.h"
#include "tests/sim/world/machine.h"

namespace redoubt::sim {

constexpr std::uint16_t kPort = 50000;  // Of every program.
constexpr const char* kFleetSecret = "a secret of the simulated fleet";

class Host : public Computer {
 public:
  Host(World& world, VirtualNetwork& network, std::string host);
  virtual ~Host() = default;

  net::Address address() const { return {name, kPort}; }
  bool is_running() const { return machine_ != nullptr; }
  bool is_up() const { return is_running() && booted_; }
  const std::string& last_exit() const { return last_exit_; }

  bool is_gone = false;  // Lost for good.

  void start();  // Unless it is running, or gone.
  void kill();
  void cut_power();
  void pause(Micros duration);
  void throttle(Micros stopped, Micros period, Micros duration);  // Pauses it at the start of each period.
  void suspend(Micros duration);                                  // A pause in which the monotonic clock stops too.
  void post(Task task);                                           // To the main thread, if the program is up.

 protected:
  virtual void boot(VirtualMachine& machine) = 0;  // On the main thread. What it makes is never destroyed.

  World& world_;

 private:
  VirtualNetwork& network_;
  VirtualMachine* machine_ = nullptr;
  bool booted_ = false;
  std::string last_exit_;
};

}  // namespace redoubt::sim
