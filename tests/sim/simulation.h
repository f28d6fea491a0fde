// A fleet of real programs in a virtual world, with its clients, its operator and its faults.
#pragma once

#include <functional>
#include <string>

#include "tests/sim/actors/clients.h"
#include "tests/sim/actors/nemesis.h"
#include "tests/sim/actors/proxy_clients.h"

namespace redoubt::sim {

class Simulation {
 public:
  // It lasts as long as the test's process.
  static Simulation& create(const Scenario& scenario) { return *new Simulation(scenario); }

  // Each of these returns false once a rule has been broken.
  bool run_for(Micros duration);
  bool run_until(const std::function<bool()>& condition, Micros patience = Seconds(20));
  bool build();      // Starts the programs, and has the operator create the groups.
  bool heal();       // Every key must take writes, and then the fleet must come to rest whole.
  bool run_storm();  // The whole of a seed: it builds, brings on faults, and heals.

  const std::string& violation() const { return fleet.world.violation(); }

  Fleet fleet;
  Oracle oracle{fleet};
  Clients clients{fleet, oracle};
  ProxyClients proxy_clients{fleet, oracle};
  Operator person{fleet, oracle};
  Nemesis nemesis{fleet, oracle, person};

 private:
  explicit Simulation(const Scenario& scenario) : fleet(scenario) {}

  bool await(const std::function<std::string()>& obstacle);
  void start_clients();
  bool serves_through_proxies_since(Instant then);
};

struct Report {
  std::string violation;
  std::uint64_t fingerprint = 0;
  Tally tally;
};

// Runs the storm in a process of its own, so that a crash is reported as a violation and memory is given back.
// `prepare` may sabotage the simulation first.
Report simulate(const Scenario& scenario, const std::function<void(Simulation&)>& prepare = [](Simulation&) {});

}  // namespace redoubt::sim
