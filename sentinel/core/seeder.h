// Creates the groups that a config file or SENTINEL MONITOR names. A managed node gets a managed group; anything else
// is supervised as a stock server. A config file's group is created once, so a later SENTINEL REMOVE holds.
#pragma once

#include <list>
#include <set>

#include "sentinel/options/options.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class Sentinel;

class Seeder {
 public:
  explicit Seeder(Sentinel& owner) : owner_(owner) {}

  void plant(Seed seed, Store::Done done);
  void plant_configured();

 private:
  struct Probe {
    Probe(Seeder& seeder, Seed wanted, Store::Done on_done);
    Seed seed;
    Store::Done done;
    Channel channel;
    Alarm timeout;
  };

  void create(Probe& probe, const control::NodeStatus* status);
  void check_against_topology(const Seed& seed) const;

  Sentinel& owner_;
  std::list<Probe> probes_;
  std::set<std::string> handled_;
};

}  // namespace redoubt::sentinel
