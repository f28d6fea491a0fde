// Questions that planning puts to a cluster's nodes. Each `done` is called once, and possibly at once.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "clusterd/jobs/plan.h"
#include "common/topology/topology.h"

namespace redoubt::net {
class EventLoop;
}

namespace redoubt::clusterd {

class NodeLinks;

struct UsageSurvey {
  ClusterUsage usage;
  std::map<std::string, std::string> failures;  // By group: why its primary gave no figures.
};

// Counting visits every key. A sample is quicker, but can miss a large key in a slot that has thousands.
enum class Sizing : std::uint8_t { kSampled, kCounted };

// The usage of the `wanted` slots, and the memory of each group but those that are `spared`.
void survey_usage(NodeLinks& links, const topology::Topology& topology, const topology::Cluster& cluster,
                  const SlotSet& wanted, const std::set<std::string>& spared, std::function<void(UsageSurvey)> done,
                  Sizing sizing = Sizing::kSampled);

struct ReadinessReport {
  struct CrossSlotUse {
    std::int64_t count = 0;
    std::string sample;
    std::string client;
  };

  std::map<std::int64_t, std::int64_t> other_databases;  // Keys, by database.
  std::map<std::string, CrossSlotUse> cross_slot_commands;
  std::set<std::string> hosts_without_slot_map;
  std::set<std::string> groups_with_data;

  bool ready() const { return other_databases.empty() && cross_slot_commands.empty(); }
};

// Fails if a primary does not answer. With `reset`, the nodes first forget the commands and hosts that they have seen.
void survey_readiness(NodeLinks& links, const std::vector<const topology::Group*>& groups, bool reset,
                      std::function<void(Result<ReadinessReport>)> done);

// Waits, for a few seconds at most, until the groups' nodes have applied this version.
void await_version(net::EventLoop& loop, NodeLinks& links, const std::vector<const topology::Group*>& groups,
                   topology::Version version, std::function<void()> done);

}  // namespace redoubt::clusterd
