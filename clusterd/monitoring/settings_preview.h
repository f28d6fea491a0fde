// Asks nodes what a group's settings would make of them. Each `done` is called once, and possibly at once.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/api/problem.h"
#include "clusterd/monitoring/capacity.h"
#include "common/net/event_loop.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

class Fleet;
class NodeLinks;

using SettingsPreviews = std::vector<Result<SettingsPreview>>;

topology::NodeSettings settings_of(const topology::Topology& topology, const topology::Group& group);
// REDOUBT, the subcommand, then names and values.
std::vector<std::string> settings_command(std::string subcommand, const topology::NodeSettings& settings);
// The primary first, and without those that are known to be down, which would keep the caller waiting.
std::vector<net::Address> live_nodes(const Fleet& fleet, const topology::Group& group);

void preview_settings(NodeLinks& links, const std::vector<net::Address>& nodes, const topology::NodeSettings& settings,
                      std::function<void(SettingsPreviews)> done);
// The same for a check that leaves out the nodes that do not answer, and so waits only a moment for them.
void preview_settings_briefly(net::EventLoop& loop, NodeLinks& links, const std::vector<net::Address>& nodes,
                              const topology::NodeSettings& settings, std::function<void(SettingsPreviews)> done);
// The one that has the group's data: the primary, or else the fullest. Null if none has answered and loaded its data.
const SettingsPreview* find_holder(const SettingsPreviews& previews, const net::Address& primary);

// Refuses groups with a node that could not hold their data in `cluster`, which may be yet to be made.
void vet_for_cluster(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links, const std::vector<std::string>& groups,
                     const std::string& cluster, std::function<void(Outcome)> done);

}  // namespace redoubt::clusterd
