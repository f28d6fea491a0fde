// A fleet of ideal nodes and sentinels around the real topology changes, for the planner and the steps' rules to act
// on.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "clusterd/placement/mending.h"
#include "clusterd/placement/new_groups.h"

namespace redoubt::clusterd::placement {

constexpr Policy kModelPolicy{.replace_sentinel_after = Seconds(600), .parallel_copies = 2};

class ModelFleet {
 public:
  struct Process {
    topology::Node node;
    std::uint64_t memory_limit = 0;
    topology::GroupId home;  // Set while it holds data.
    topology::Position position;
  };

  ModelFleet();

  // The first host's sentinel votes, and the others stand by.
  void add_host(const std::string& name, const std::string& zone, std::size_t nodes, std::uint64_t memory = 0,
                std::uint64_t memory_limit = 0);
  // Hosts h1, h2 and so on, each in the zone that its letter names, and with the voters that those call for.
  void add_hosts(std::string_view zones, std::size_t nodes);
  Status create(const GroupOrder& order, topology::GroupSettings settings = {});
  // On the first free node of each host. The first is the primary.
  void create_on(const std::string& name, const std::vector<std::string>& hosts, topology::GroupSettings settings = {});

  topology::Verdict apply(const topology::Change& change);
  void must(const topology::Change& change);
  // Replicas catch up and drop out, switchovers end, and groups fail over.
  void let_nodes_act();
  void observe();
  void pass(Millis time);
  // Tries the next action of each open step once.
  void advance_jobs();
  topology::JobId start(topology::Job job);
  const topology::Job& finish(const topology::JobId& id);
  const topology::Job& run(topology::JobKind kind, const Plan& plan, std::optional<std::string> host = {});
  // Does what the mender would, until it wants nothing more. Yields the number of jobs.
  std::size_t mend();

  FleetState state() const { return {topology, observations, histories_, stale}; }
  Layout layout() const { return survey_layout(state(), timeline_, wall_); }
  Mending decide() const { return decide_mending(state(), timeline_, kModelPolicy, wall_); }
  const topology::Group& group(const std::string& name) const { return *topology.groups.find(name); }
  std::multiset<std::string> hosts_of(const std::string& group) const;
  std::multiset<std::string> voter_hosts() const;
  std::map<std::string, std::size_t> primaries() const;  // Of every host that has a member.
  bool is_up(const topology::Node& node) const { return !down.contains(node.host()) && !down.contains(node.id.text); }

  topology::Topology topology;
  Observations observations;
  std::optional<std::string> stale;
  std::map<topology::NodeId, Process> processes;
  std::vector<topology::Voter> sentinels;
  std::set<std::string> down;  // Hosts' names, and nodes' ids.

 private:
  void let_group_act(const topology::Group& group);

  Histories histories_;
  Timeline timeline_;
  Instant now_{};
  UnixMillis wall_{};
  int jobs_ = 0;
};

}  // namespace redoubt::clusterd::placement
