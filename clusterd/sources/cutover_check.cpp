#include "clusterd/sources/cutover_check.h"

#include <algorithm>
#include <utility>

#include "clusterd/api/json.h"
#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {
namespace {

// How long a source that does not say that it is paused must go without a write.
constexpr Seconds kQuietTime{1};

Obstacle lasting(std::string reason) { return CutoverObstacle{std::move(reason)}; }
Obstacle passing(std::string reason, Seconds patience = kTimeToCatchUp) {
  return CutoverObstacle{std::move(reason), patience};
}

bool hides_info(const Result<ServerInfo>& source) { return !source && is_forbidden(source.error()); }

Obstacle check_supervision(const topology::Topology& topology, const topology::OutsideSource& source,
                           const CutoverReading& last) {
  const topology::Group* replaced = supervised_group(topology, source);
  const auto is_source = [&](const topology::Node& node) {
    return node.address == source.address || (last.source && !node.run.empty() && node.run.text == last.source->run);
  };
  for (const topology::Group& other : topology.groups) {
    if (!other.stock || &other == replaced || std::ranges::none_of(other.nodes, is_source)) continue;
    return lasting(fmt::format(
        "the sentinels supervise its source in group {0}, and would make it a primary again. Delete group {0} first, "
        "which leaves its servers as they are, or name {0} as the source, to take that name",
        other.name));
  }
  if (replaced != nullptr && replaced->switchover) return passing("its source is switching over");
  if (!last.source_has_sentinels || (source.sentinels && replaced == nullptr)) return std::nullopt;
  return lasting(
      "stock sentinels watch its source, and would put another primary in its place. Stop them first, or name the "
      "source by them");
}

Obstacle check_link(const Result<ServerInfo>& primary) {
  if (!primary) return passing(fmt::format("its primary does not answer: {}", primary.error().message));
  if (primary->link_up) return std::nullopt;
  if (primary->link_error.empty()) return passing("it has not finished copying its source", kTimeForTheSource);
  return passing(fmt::format("it has no link to its source: {}", printable(primary->link_error)));
}

// The stream is in order, so a ping that comes with no write before it shows that the link is alive and drained.
Obstacle check_stream(const topology::Group& group, const CutoverReading& first, const CutoverReading& last) {
  if (!first.primary || last.primary->was_written_since(*first.primary)) {
    return lasting("it still receives writes from its source. Stop them first, with CLIENT PAUSE");
  }
  // Only pings have followed the first reading.
  if (last.primary->offset > first.primary->offset && last.at - first.at >= kQuietTime)
    return check_level(group, *first.primary, last);
  return passing("its source is silent, and does not let the group's login run INFO", kTimeForTheSource);
}

}  // namespace

Obstacle check_following(const topology::Topology& topology, const topology::Group& group, const CutoverReading& last) {
  if (Obstacle found = check_supervision(topology, *group.source, last)) return found;
  if (group.switchover) return passing("a switchover is under way");
  if (Obstacle found = check_link(last.primary)) return found;
  if (hides_info(last.source)) return std::nullopt;
  if (!last.source)
    return passing(fmt::format("its source cannot be asked what it holds: {}", last.source.error().message));
  if (last.source->is_primary) return std::nullopt;
  const bool is_tracked = group.source->sentinels || group.source->is_shard || !group.source->group.empty();
  return passing("its source is a replica, and may lack writes that another server has taken",
                 is_tracked ? kTimeToCatchUp : Seconds(0));
}

Obstacle check_level(const topology::Group& group, const ServerInfo& source, const CutoverReading& last) {
  if (!last.primary) return check_link(last.primary);
  if (last.bad_disk) return passing(fmt::format("its primary {} cannot write its files", to_string(*last.bad_disk)));
  if (last.primary->history != source.history) return passing("it holds a copy of what its source no longer has");
  if (last.primary->offset < source.offset) {
    return passing(fmt::format("it is {} bytes behind its source", source.offset - last.primary->offset));
  }
  for (const HolderReading& replica : last.replicas) {
    if (replica.info && replica.info->holds_all_of(source)) continue;
    return passing(fmt::format("{} is not known to hold the last writes", to_string(replica.address)));
  }
  const std::size_t holders = last.replicas.size() + 1;
  const std::size_t needed =
      std::max(group.is_sync() ? group.min_in_sync() : 1, std::min<std::size_t>(group.nodes.size(), 2));
  if (holders >= needed) return std::nullopt;
  return passing(fmt::format("the last writes are on {} of its nodes, and must be on {}", holders, needed));
}

Obstacle check_stopped(const topology::Group& group, const CutoverReading& first, const CutoverReading& last) {
  if (!last.source) return check_stream(group, first, last);
  if (!first.source) return passing("its source has only just begun to answer");
  if (last.source->was_written_since(*first.source)) {
    return lasting("its source still takes writes. Stop them first, with CLIENT PAUSE");
  }
  if (!last.source->paused && last.at - first.at < kQuietTime) return passing("its source may still take writes");
  return check_level(group, *first.source, last);
}

// Keys with an expiry are left out: one side may drop a key that the other still holds, though neither would show it.
Obstacle check_key_counts(const ServerInfo& source, const ServerInfo& primary) {
  const auto lasting_keys = [](const ServerInfo& info, std::int64_t database) {
    const auto found = info.databases.find(database);
    return found == info.databases.end() ? 0 : found->second.keys - found->second.expiring;
  };
  for (const ServerInfo* side : {&source, &primary}) {
    for (const auto& [database, size] : side->databases) {
      if (lasting_keys(source, database) == lasting_keys(primary, database)) continue;
      return lasting(
          fmt::format("it has {} keys without an expiry in database {}, and its source has {}. If the source's others "
                      "are to be left behind, set the source again and say so",
                      lasting_keys(primary, database), database, lasting_keys(source, database)));
    }
  }
  return std::nullopt;
}

}  // namespace redoubt::clusterd::sources
