#include "clusterd/routes/cutover_check.h"

#include <algorithm>
#include <map>
#include <utility>

#include "clusterd/api/json.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {
namespace {

using Obstacle = std::optional<CutoverObstacle>;

// How long a source that does not say that it is paused must go without a write.
constexpr Seconds kQuietTime{1};
// By default a source waits 5 s before it starts a copy, and pings every 10 s.
constexpr Seconds kTimeForTheSource{15};

Obstacle lasting(std::string reason) { return CutoverObstacle{std::move(reason)}; }
Obstacle passing(std::string reason, Seconds patience = kTimeToCatchUp) {
  return CutoverObstacle{std::move(reason), patience};
}

Obstacle check_supervision(const topology::Topology& topology, const net::Address& source, const CutoverReading& last) {
  const auto is_source = [&](const topology::Node& node) {
    return node.address == source || (last.source && !node.run.empty() && node.run.text == last.source->run);
  };
  for (const topology::Group& other : topology.groups) {
    if (!other.stock || std::ranges::none_of(other.nodes, is_source)) continue;
    return lasting(fmt::format(
        "the sentinels supervise its source in group {0}, and would make it a primary again. Delete group {0} first, "
        "which leaves its servers as they are",
        other.name));
  }
  if (!last.source_has_sentinels) return std::nullopt;
  return lasting("stock sentinels watch its source, and would put another primary in its place. Stop them first");
}

Obstacle check_link(const Result<StreamInfo>& primary) {
  if (!primary) return lasting(fmt::format("its primary does not answer: {}", printable(primary.error().message)));
  if (primary->link_up) return std::nullopt;
  if (primary->link_error.empty()) return passing("it has not finished copying its source", kTimeForTheSource);
  return passing(fmt::format("it has no link to its source: {}", printable(primary->link_error)));
}

Obstacle check_source(const CutoverReading& first, const CutoverReading& last) {
  if (!first.source || !last.source) {
    return lasting(fmt::format("its source cannot be asked what it holds: {}",
                               printable((last.source ? first : last).source.error().message)));
  }
  const StreamInfo& source = *last.source;
  if (!source.is_primary) return lasting("its source is a replica, and may lack writes that another server has taken");
  if (source.was_written_since(*first.source)) {
    return lasting("its source still takes writes. Stop them first, with CLIENT PAUSE");
  }
  if (last.primary->history != source.history) return passing("it holds a copy of what its source no longer has");
  if (last.primary->offset < source.offset) {
    return passing(fmt::format("it is {} bytes behind its source", source.offset - last.primary->offset));
  }
  if (source.paused || last.at - first.at >= kQuietTime) return std::nullopt;
  return passing("its source may still take writes");
}

bool hides_info(const Result<StreamInfo>& source) {
  return !source &&
         (source.error().message.starts_with("NOPERM") || source.error().message.starts_with("ERR unknown command"));
}

// The stream is in order, so a ping that comes with no write before it shows that the link is alive and drained.
Obstacle check_stream(const CutoverReading& first, const CutoverReading& last) {
  if (!first.primary || last.primary->was_written_since(*first.primary)) {
    return lasting("it still receives writes from its source. Stop them first, with CLIENT PAUSE");
  }
  if (last.primary->offset > first.primary->offset && last.at - first.at >= kQuietTime) return std::nullopt;
  return passing("its source is silent, and does not let the group's login run INFO", kTimeForTheSource);
}

Obstacle check_holders(const FleetState& state, const topology::Group& group, std::int64_t offset) {
  std::size_t holders = 1;
  for (const NodeReport& node : report_group(state, group).nodes) {
    if (node.is_primary || !node.in_sync) continue;
    // A failover could choose any node that is in sync.
    const bool holds_all =
        node.state == NodeState::kUp &&
        std::cmp_greater_equal(number(state.observations.nodes.at(node.node.id).status->position.offset), offset);
    if (!holds_all)
      return passing(fmt::format("{} is not known to hold the last writes", to_string(node.node.address)));
    ++holders;
  }
  const std::size_t needed =
      std::max(group.is_sync() ? group.min_in_sync() : 1, std::min<std::size_t>(group.nodes.size(), 2));
  if (holders >= needed) return std::nullopt;
  return passing(fmt::format("the last writes are on {} of its nodes, and must be on {}", holders, needed));
}

}  // namespace

StreamInfo parse_stream_info(std::string_view info) {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(info, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos) fields[line.substr(0, colon)] = trim(line.substr(colon + 1));
  }
  const auto count = [&](std::string_view name) {
    return std::max<std::int64_t>(parse_integer(fields[name]).value_or(0), 0);
  };
  return {.run = std::string(fields["run_id"]),
          .is_primary = fields["role"] == "master",
          .paused = fields["paused_actions"] == "write",
          .link_up = fields["master_link_status"] == "up",
          .link_error = std::string(fields["master_link_error"]),
          .history = std::string(fields["master_replid"]),
          .offset = count("master_repl_offset"),
          .changes = count("rdb_changes_since_last_save")};
}

Obstacle find_cutover_obstacle(const FleetState& state, const topology::Group& group, const CutoverReading& first,
                               const CutoverReading& last) {
  if (Obstacle found = check_supervision(state.topology, group.source->address, last)) return found;
  if (group.switchover) return passing("a switchover is under way");
  if (Obstacle found = check_link(last.primary)) return found;
  const bool blind = hides_info(last.source);
  if (Obstacle found = blind ? check_stream(first, last) : check_source(first, last)) return found;
  // Only pings have followed the first reading.
  return check_holders(state, group, (blind ? first.primary : first.source)->offset);
}

}  // namespace redoubt::clusterd
