// One change of a group's or a cluster's node settings: checked by the nodes, stored, and then seen on each of them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

struct SettingsOwner {
  std::string group;  // Or else the cluster.
  std::string cluster;

  std::string title() const { return cluster.empty() ? "group " + group : "cluster " + cluster; }
  Result<std::vector<const topology::Group*>, Problem> groups_in(const topology::Topology& topology) const;
};

bool is_particular_to_a_node(std::string_view setting);

// The call's `settings`, but for the secrets, as CONFIG GET would name and spell them. The first of `judges` that
// answers checks them; if none does, `force` takes them as they are.
void read_node_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner,
                        std::vector<net::Address> judges, std::function<Outcome(topology::ChangeNodeSettings)> then);

// Answers a dry run, fails the call, or makes the change and calls `then`.
Outcome update_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner,
                        std::function<void()> then);

// Calls `done` once the live nodes have the settings in effect, with a sentence for each one that does not.
void await_settings(const Context& context, const SettingsOwner& owner,
                    std::function<void(std::vector<std::string>)> done);

}  // namespace redoubt::clusterd
