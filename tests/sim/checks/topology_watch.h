// Follows the topology as the sentinels choose it, and checks that they agree.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/signal.h"
#include "tests/sim/hosts/fleet.h"

namespace redoubt::sim {

using topology::Epoch;
using topology::Group;
using topology::Topology;

// How often each thing happened, by the kinds of the topology's events and a few more.
using Tally = std::map<std::string, std::uint64_t>;

class TopologyWatch {
 public:
  TopologyWatch(Fleet& fleet, Tally& tally);

  const sentinel::State& state() const { return latest_; }
  const Topology& topology() const { return latest_.topology; }
  const Group* owner_of(std::size_t key) const;
  NodeHost* primary_of(const Group* group) const;
  bool is_listed(const Host& host) const;  // Its address is that of some group's node.
  topology::GroupId id_of(const Group& group) const;

  // Sentinels have been given old directories, or have lost theirs. Versions may now repeat with other contents.
  void expect_fork();
  bool may_have_forked() const { return may_have_forked_; }

  Signal<const topology::Event&> happened;
  Signal<const Topology&> changed;  // With the topology before, and after its events.

 private:
  void on_chosen(const sentinel::State& state);
  void check_agreement(const Topology& next);
  void check_steps(const Topology& before);
  void check_slots() const;
  void check_moves(const Topology& before);

  Fleet& fleet_;
  Tally& tally_;
  sentinel::State latest_;
  std::map<topology::Version, Topology> versions_;
  std::map<std::pair<topology::GroupId, Epoch>, topology::RunId> primaries_;
  std::set<std::pair<topology::EventId, UnixMillis>> events_;
  bool may_have_forked_ = false;
};

}  // namespace redoubt::sim
