#include "clusterd/sources/cutover_parts.h"

#include <algorithm>
#include <set>

#include "clusterd/sources/fence.h"
#include "clusterd/sources/locator.h"
#include "common/base/text.h"
#include "common/topology/handoffs.h"

namespace redoubt::clusterd::sources {

using topology::Fence;

void CutoverPart::read_source(Round& round) {
  const Server server = server_of(source());
  // Stock sentinels listen for each other on every server that they watch.
  round.ask(server, {"PUBSUB", "NUMSUB", "__sentinel__:hello"}, [this](const Reply& reply) {
    last.source_has_sentinels = reply && reply->items.size() == 2 && reply->items[1].integer > 0;
  });
  if (source().is_shard) {
    round.ask(server, {"CLUSTER", "NODES"}, [this](const Reply& reply) {
      own_view = reply ? parse_cluster_nodes(reply->text, source().address) : reply.error();
    });
  }
  round.read_info(server, last.source);
}

void CutoverPart::read_nodes(Round& round, const FleetState& state, const topology::Group& now) {
  group = now;
  last.replicas.clear();
  last.bad_disk.reset();
  for (const NodeReport& node : report_group(state, now).nodes) {
    if (node.is_primary && node.has_disk_fault()) last.bad_disk = node.node.address;
    if (!node.is_primary && node.in_sync) last.replicas.push_back({node.node.address});
  }
  round.read_info(primary_of(group), last.primary);
  for (HolderReading& replica : last.replicas) round.read_info({replica.address}, replica.info, "replication");
}

void CutoverPart::survey(Round& round, const SourceMap& map, const std::string& token) {
  targets.clear();
  if (is_group()) {
    FenceTarget& target = targets.emplace_back(FenceTarget{
        {.kind = Fence::Kind::kGroup, .address = source().address, .group = {last.source->group_id}, .token = token},
        true,
        last.source});
    return round.order(server_of(source()), {"REDOUBT", "STANDBY", "CHECK", token}, target.fenced);
  }
  std::set<net::Address> seen;
  const auto add_server = [&](const net::Address& address, bool is_promotable) {
    if (is_node_of(group, address) || !seen.insert(address).second) return;
    FenceTarget& target = targets.emplace_back(FenceTarget{{.address = address}, is_promotable});
    round.read_info({address, source().login}, target.info);
    read_fence(round, {address, source().login}, target.was_fenced);
    survey_server(round, {address, source().login}, target.fence, target.fenced);
  };
  add_server(source().address, true);
  for (const net::Address& replica : map.find(source().address)->replicas) add_server(replica, true);
  for (const net::Address& replica : last.source->replicas) add_server(replica, false);
  for (const net::Address& address : map.sentinels) {
    FenceTarget& target = targets.emplace_back(FenceTarget{{.kind = Fence::Kind::kSentinel, .address = address}});
    round.ask(sentinel_of(source(), address), {"SENTINEL", "MASTER", source().sentinels->name},
              [this, &target, count = map.sentinels.size()](const Reply& reply) {
                if (!reply) return void(target.fenced = reply.error());
                const std::string quorum = field_in(*reply, "quorum");
                // A pause holds up its pings too, and must end long before it would suspect the primary.
                const Millis down_after(parse_integer(field_in(*reply, "down-after-milliseconds")).value_or(0));
                longest_pause = std::min(longest_pause, down_after / 2);
                target.is_at_rest =
                    net::address_from(field_in(*reply, "ip"), field_in(*reply, "port")) == source().address &&
                    field_in(*reply, "flags").find("failover") == std::string::npos;
                target.fence.replaced = {
                    {"quorum", quorum == kUnreachableCount ? std::to_string(topology::majority_of(count)) : quorum}};
              });
  }
}

Obstacle CutoverPart::choose_targets(std::vector<std::string>& notes) {
  // Writes would go on here and there, and a failure here would lift the other side's fence.
  if (targets.front().was_fenced && std::ranges::count(source().fences, source().address, &Fence::address) == 0) {
    return CutoverObstacle{
        fmt::format("another cut-over has fenced {}. If no other copy takes its writes, set its {} to 0",
                    to_string(source().address), kFenceSetting)};
  }
  Obstacle obstacle;
  std::set<std::string> runs;
  missed.clear();
  // What it has of its own is taken to be what the others of its kind have.
  const auto miss = [&, all = fences()](const FenceTarget& target, std::string_view setting) {
    Fence& fence =
        missed.emplace_back(Fence{.kind = target.fence.kind, .address = target.fence.address, .missed = true});
    for (const Fence& other : all) {
      const auto known = std::ranges::find(other.replaced, setting, &topology::NodeSetting::name);
      if (known != other.replaced.end()) fence.replaced = {*known};
    }
    notes.push_back(fmt::format("{} does not answer. It is fenced as soon as it does.", to_string(fence.address)));
  };
  std::erase_if(targets, [&](const FenceTarget& target) {
    const std::string address = to_string(target.fence.address);
    const bool is_first = &target == &targets.front();
    if (target.fence.kind == Fence::Kind::kSentinel) {
      // Told to stand down in the middle of a failover, it would name the old primary for good.
      if (!target.is_at_rest)
        obstacle = {fmt::format("the sentinel at {} has not finished a failover", address), kTimeForTheSource};
      if (!target.fenced) miss(target, "quorum");
      return !target.fenced;
    }
    // Another follower of the source, or the same server under another name.
    if (!is_first && target.info && (target.info->is_managed || runs.contains(target.info->run))) return true;
    if (target.info) runs.insert(target.info->run);
    if (target.fenced && target.info && target.info->is_primary == is_first) return false;
    if (target.fenced && target.info) {
      obstacle = {fmt::format("the source is changing its primary, as {} shows", address), kTimeForTheSource};
      return false;
    }
    const Error& why = target.fenced ? target.info.error() : target.fenced.error();
    const bool runs_on = target.info || is_forbidden(why) || why.message.starts_with("NOAUTH") ||
                         why.message.starts_with("it refused the login");
    if (is_first || (runs_on && target.is_promotable)) {
      obstacle = {fmt::format("{} cannot be fenced: {}", address, why.message),
                  is_forbidden(why) ? Seconds(0) : kTimeToCatchUp};
      return false;
    }
    if (runs_on || !target.is_promotable) {
      notes.push_back(fmt::format("{} was not fenced ({}). Keep it from taking writes.", address, why.message));
    } else {
      miss(target, kFenceSetting);
    }
    return true;
  });
  return obstacle;
}

void CutoverPart::raise(Round& round, const topology::Topology& topology) {
  for (FenceTarget& target : targets) {
    const Server server{target.fence.address, source().login};
    if (target.fence.kind == Fence::Kind::kGroup)
      round.order(server, hold_order(topology, group, target.fence.token), target.fenced);
    if (target.fence.kind != Fence::Kind::kServer) continue;
    raise_fence(round, server, target.fenced, target.saved);
    round.read_info(server, target.info, "replication");
  }
}

Obstacle CutoverPart::check_fenced(const topology::Topology& topology) const {
  const auto fail = [](std::string reason) { return Obstacle(CutoverObstacle{std::move(reason)}); };
  const FenceTarget& primary = targets.front();
  if (primary.fence.kind == Fence::Kind::kGroup) {
    // A hold closes every connection, so its answer may be lost, and only INFO tells.
    const bool is_held = last.source && last.source->hold == primary.fence.token;
    if (!is_held && !primary.fenced && primary.fenced.error().message.find("ERR") != std::string::npos)
      return fail(primary.fenced.error().message);
    if (!is_held)
      return CutoverObstacle{"its source's fleet did not stop its writes. Are its sentinels up, and its slots at rest?",
                             kTimeToCatchUp};
    if (last.source->group_epoch != primary.info->group_epoch) return fail("its source has just changed its primary");
    return check_slots(topology);
  }
  for (const FenceTarget& target : targets) {
    if (target.fence.kind != Fence::Kind::kServer) continue;
    if (!target.fenced) return fail("its source could not be fenced: " + target.fenced.error().message);
    if (target.info && target.info->is_primary == (&target == &primary)) continue;
    return fail(
        fmt::format("{} changed its role, or stopped answering, at that moment", to_string(target.fence.address)));
  }
  if (!last.source || !last.source->is_primary || last.source->history != primary.info->history)
    return fail("its source stopped serving at that moment");
  return check_slots(topology);
}

// Only a shard's own primary knows for sure which slots it has, and whether keys are on their way.
Obstacle CutoverPart::check_slots(const topology::Topology& topology) const {
  if (!source().is_shard) return std::nullopt;
  if (!own_view)
    return CutoverObstacle{"its source does not say where its slots are: " + own_view.error().message, kTimeToCatchUp};
  const OutsideShard* shard = own_view->find(source().address);
  const SlotSet slots = slots_of(group, cluster_of(topology, group));
  if (shard != nullptr ? shard->slots == slots && !shard->slots_move : slots.empty()) return std::nullopt;
  return CutoverObstacle{"slots of its source are moving", kTimeToCatchUp};
}

std::vector<Fence> CutoverPart::fences() const {
  std::vector<Fence> all = missed;
  for (const FenceTarget& target : targets) all.push_back(target.fence);
  return all;
}

}  // namespace redoubt::clusterd::sources
