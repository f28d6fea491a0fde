// Outside sources in the API's terms, as they are given and as they are shown.
#pragma once

#include <string>

#include "clusterd/routes/context.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd {

Schema source_schema();
// From the call's `source`. A stock group of this fleet lends its login, unless another is given.
Result<topology::OutsideSource, Problem> read_source(const Context& context, const Call& call);

// Adds `source`, `following`, `former_source` and `standbys`, where they apply.
void show_sources(const GroupReport& report, const topology::Topology& topology, json::object& group);
Schema with_source_fields(const Schema& group);

// The group or cluster that the call's path names. A stock group stands for the group that is about to replace it.
Result<sources::Follower, Problem> follower_in_path(const Context& context, const Call& call);
Result<json::object, Problem> follower_json(const Context& context, const sources::Follower& follower);
void reply_follower(const Context& context, Call& call, const sources::Follower& follower);
// Adds `route` for groups, and its like for clusters, with `extend` applied to the schema of each reply.
struct TwinRoute {
  std::string_view cluster_path;
  std::string_view cluster_id;
  Schema (*extend)(const Schema&) = nullptr;
};
void add_for_groups_and_clusters(RouteTable& routes, const Context& context, Route route, const TwinRoute& twin);

}  // namespace redoubt::clusterd
