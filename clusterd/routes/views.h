// Sentinels, groups and nodes as the API shows them, each beside its schema.
#pragma once

#include <string>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

json::object sentinel_json(const FleetState& state, const topology::Voter& voter);
json::array sentinels_json(const FleetState& state);
json::object fleet_json(const FleetState& state);   // What the topology and its summary both begin with.
json::object verdict_json(const Checkup& checkup);  // The fleet's health in a word and in a sentence.
json::object node_json(const topology::Group& group, const NodeReport& report);
json::object group_json(const FleetState& state, const topology::Group& group);
// With its proxies too. Each proxy of a cluster links to every group, which would swell a list of them all.
json::object whole_group_json(const FleetState& state, const topology::Group& group);
json::object topology_json(const FleetState& state);

Schema sentinel_schema();
Schema fleet_schema();
Schema verdict_schema();
Schema node_schema();
Schema group_state_schema();
Schema group_schema();

// Answers with the group as it is now.
void reply_group(const Context& context, Call& call, const std::string& name);

// ETags change with a group's primary, settings or members, and not with their health or figures.
std::string group_tag(const topology::Group& group);
std::function<std::string(const Call&)> tag_by_group(const Context& context);

}  // namespace redoubt::clusterd
