#include "clusterd/routes/following.h"

#include <algorithm>
#include <memory>

#include "clusterd/monitoring/wording.h"
#include "clusterd/routes/source_views.h"
#include "clusterd/sources/inspection.h"
#include "clusterd/sources/keeper.h"
#include "clusterd/sources/mirror.h"

namespace redoubt::clusterd {
namespace {

using sources::Follower;
using sources::ServerInfo;
using sources::SourceMap;
using topology::Group;
using topology::OutsideSource;

Outcome fit_source(const Call& call, bool for_cluster, OutsideSource& source, SourceMap& map) {
  if (for_cluster && !source.is_shard)
    return invalid("source", "That server is not in a cluster, or does not answer to that login.");
  if (for_cluster) return {};
  if (std::exchange(source.is_shard, false) && count_shards(map) > 1) {
    if (call.boolean("force") != true) {
      return invalid("source",
                     "That server is one shard of a cluster. Let a cluster follow it; with force, the group copies "
                     "this shard alone.");
    }
    map = {.shards = {{source.address}}};
  }
  source.address = map.shards.front().primary;
  source.peers = map.shards.front().replicas;
  source.group = map.group;
  return {};
}

bool has_newer_data(const Group& group) { return !group.source || group.source->is_waiting(); }

// A group that copied its own standby would give up the writes which that one lacks, and then neither would take any.
Outcome check_direction(const std::vector<const Group*>& groups, const net::Address& address,
                        const Result<ServerInfo>& info, bool must_lead) {
  for (const Group* group : groups) {
    const bool copies_it =
        info && (sources::is_node_of(*group, info->follows) || sources::is_node_of(*group, info->group_source));
    if (copies_it || group->find(address) != nullptr) {
      return conflict(
          fmt::format("{} is a node of group {}, or copies it. To switch sides, cut over on the side that copies.",
                      to_string(address), group->name));
    }
  }
  if (!must_lead || (info && info->is_primary)) return {};
  return conflict(fmt::format("{} must take writes before this side gives up its own, but {}.", to_string(address),
                              info ? "it is a replica" : info.error().message));
}

Outcome set_source(const Context& context, const CallPtr& call, const Follower& follower, const OutsideSource& source,
                   const SourceMap& map, const std::vector<Result<ServerInfo>>& primaries,
                   const std::function<void()>& then) {
  const topology::Topology& topology = context.fleet.topology();
  const std::vector<const Group*> groups = follower.groups_in(topology);
  const std::vector<const Group*> following = follower.following_in(topology);
  const bool is_new = call->route().method == "POST";
  const bool gives_up_writes =
      !is_new &&
      (following.empty() || std::ranges::any_of(following, [](const Group* group) { return has_newer_data(*group); }));
  for (std::size_t i = 0; i < primaries.size(); ++i)
    TRY(check_direction(groups, map.shards[i].primary, primaries[i], gives_up_writes));
  const auto holds_data = [&](const Group* group) {
    const control::NodeStatus* primary = report_group(context.state(), *group).primary().status;
    return primary == nullptr || primary->holds_data;
  };
  if (gives_up_writes && call->boolean("force") != true && std::ranges::any_of(groups, holds_data)) {
    return conflict(
        fmt::format("{} has data of its own. With force it stops taking writes, sets aside what the source lacks, and "
                    "copies the source.",
                    follower.title()));
  }
  topology::SetSource change{follower.group, source, follower.cluster};
  if (!follower.cluster.empty()) {
    const sources::Assignment assignment = sources::assign_shards(topology, follower, map);
    if (!assignment.unfollowed.empty()) {
      return conflict(fmt::format("The source has {}, and the cluster needs a group for each.",
                                  counted(count_shards(map), "shard")));
    }
    for (const Group* group : groups) {
      const bool is_left_out = std::ranges::count(assignment.shards, group->name, &topology::SourceShard::group) == 0;
      if (!gives_up_writes || !is_left_out || !holds_data(group)) continue;
      return conflict(
          fmt::format("Group {} would copy no shard, and its keys would be dropped. Remove it from the cluster first.",
                      group->name));
    }
    change.shards = assignment.shards;
  }
  std::vector<std::string> effects{
      fmt::format("{} copies {}, and takes no writes.", follower.title(), to_string(map.shards.front().primary))};
  effects.emplace_back(gives_up_writes
                           ? "Its clients are closed. If it holds writes that the source lacks, its primary first sets "
                             "its data aside as a file."
                           : "If that is the same data as before, it goes on from where it is, without a new copy.");
  return context.change(call, change, effects, [&context, follower, then] { await_users(context, follower, then); });
}

}  // namespace

std::size_t count_shards(const SourceMap& map) {
  return static_cast<std::size_t>(
      std::ranges::count_if(map.shards, [](const auto& shard) { return !shard.slots.empty(); }));
}

Outcome find_source(const Context& context, const CallPtr& call, bool for_cluster, OnSource then) {
  const OutsideSource given = TRY(read_source(context, *call));
  // Until every sentinel can keep more of a source, it is an address.
  if (!for_cluster && !given.sentinels && !context.fleet.topology().is_upgraded())
    return then(given, {.shards = {{given.address}}});
  sources::discover(context.keeper.services(), given,
                    [call, for_cluster, then = std::move(then)](OutsideSource source, Result<SourceMap> map) {
                      if (!map)
                        return call->fail(Problem{
                            502, fmt::format("The source cannot be found: {}.", map.error().message), "source"});
                      const Outcome fits = fit_source(*call, for_cluster, source, *map);
                      call->settle(fits ? then(source, *map) : fits);
                    });
  return {};
}

Outcome follow_source(const Context& context, const CallPtr& call, const Follower& follower,
                      std::function<void()> then) {
  return find_source(
      context, call, !follower.cluster.empty(),
      [&context, call, follower, then = std::move(then)](const OutsideSource& source, const SourceMap& map) -> Outcome {
        const auto primaries =
            std::make_shared<std::vector<Result<ServerInfo>>>(std::max<std::size_t>(count_shards(map), 1), Error{});
        sources::Round round(context.keeper.services());
        for (std::size_t i = 0; i < primaries->size(); ++i)
          round.read_info({map.shards[i].primary, source.login}, (*primaries)[i], "replication");
        round.finish(
            [=, &context] { call->settle(set_source(context, call, follower, source, map, *primaries, then)); });
        return {};
      });
}

void await_users(const Context& context, const Follower& follower, std::function<void()> then) {
  if (!context.fleet.topology().is_upgraded()) return then();
  sources::mirror(context.keeper.services(), follower, [then = std::move(then)](const auto&) { then(); });
}

}  // namespace redoubt::clusterd
