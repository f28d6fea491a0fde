#include "common/topology/cluster.h"

#include <algorithm>
#include <set>

namespace redoubt::topology {
namespace {

template <typename Row>
const Row* find_by(const std::vector<Row>& rows, std::string Row::* field, std::string_view value) {
  const auto found = std::ranges::find(rows, value, field);
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

const Shard* Cluster::find_shard(std::string_view group) const { return find_by(shards, &Shard::group, group); }

const MoveIntent* move_from(const std::vector<MoveIntent>& moves, std::string_view group) {
  return find_by(moves, &MoveIntent::source, group);
}

const MoveIntent* move_to(const std::vector<MoveIntent>& moves, std::string_view group) {
  return find_by(moves, &MoveIntent::target, group);
}

// A group with no slots takes its functions and indexes from one source, and removes them if that move fails.
bool takes_several_moves(const Cluster& cluster, std::string_view group) {
  const Shard* shard = cluster.find_shard(group);
  return shard != nullptr && !shard->slots.empty();
}

std::size_t count_batches(const std::vector<MoveIntent>& moves, const JobId& job) {
  std::set<MoveId> batches;
  for (const MoveIntent& move : moves) {
    if (move.job == job) batches.insert(move.batch_id());
  }
  return batches.size();
}

std::string_view to_string(JobKind kind) {
  constexpr std::string_view kNames[] = {"migration", "drain",  "rebalance",  "switchover", "backup",
                                         "restore",   "repair", "host_drain", "balance"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view to_string(JobState state) {
  constexpr std::string_view kNames[] = {"pending", "running", "paused", "succeeded", "failed", "cancelled"};
  return kNames[static_cast<std::size_t>(state)];
}

}  // namespace redoubt::topology
