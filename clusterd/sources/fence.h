// What keeps a source from taking writes for good, and how that is undone.
// - A stock server is told to want more replicas than it can have. That outlasts a pause and a promotion, and a restart
//   too if the server has a config file.
// - A stock sentinel is given a quorum that it cannot reach.
// - A Redoubt group is held, in its own fleet's topology.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

constexpr std::string_view kFenceSetting = "min-replicas-to-write";
constexpr std::string_view kUnreachableCount = "1000000";

// Adds the settings that a fence would replace to `fence`, and keeps in `outcome` why it could not be raised.
void survey_server(Round& round, const Server& server, topology::Fence& fence, Status& outcome);
// `outcome` stays good only if the server then shows the fence. `saved` says whether it would outlast a restart.
void raise_fence(Round& round, const Server& server, Status& outcome, Status& saved);
void read_fence(Round& round, const Server& server, bool& stands);
// The sentinel also forgets the group's primary, which it knew as a replica and would keep giving orders to.
void quieten(Round& round, const Server& sentinel, const std::string& name, Status& outcome);
// On the servers and sentinels that were down at the cut-over, if they answer now.
void raise_missed_fences(const Services& services, const topology::OutsideSource& source, std::function<void()> done);
// Of `source`, which `group` follows or has followed. Yields the change that records what has been achieved.
void lift_fences(const Services& services, const topology::Group& group, const topology::OutsideSource& source,
                 std::function<void(topology::NoteSource)> done);
// Whether the fence may keep its server from taking writes now.
bool refuses_writes(const topology::Fence& fence);
// A primary of the follower's source whose fence has yet to be lifted.
std::optional<net::Address> find_fenced_primary(const topology::Topology& topology, const Follower& follower);
// The order by which the primary of a Redoubt source stops writes for `standby`.
Words hold_order(const topology::Topology& topology, const topology::Group& standby, const std::string& token);

}  // namespace redoubt::clusterd::sources
