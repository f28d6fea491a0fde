#include "tests/sim/checks/oracle.h"

#include <algorithm>

namespace redoubt::sim {

std::string owner_of(const Topology& topology, std::size_t key) {
  if (topology.clusters.empty()) return topology.groups.size() == 1 ? topology.groups.front().name : "";
  const std::vector<Shard>& shards = topology.clusters.front().shards;
  return std::ranges::find_if(shards, [&](const Shard& shard) { return shard.slots.contains(slot_of_key(key)); })
      ->group;
}

void Oracle::on_chosen(const sentinel::State& state) {
  const Topology& next = state.topology;
  if (versions_.try_emplace(next.version, next).first->second != next) {
    throw Violation(fmt::format("sentinels disagree on version {}", number(next.version)));
  }
  if (state.header.serial <= latest_.header.serial) return;
  if (next.version < topology().version) throw Violation("sentinels disagree on the order of versions");
  note_events(next);
  latest_ = state;
  for (const Group& group : next.groups) on_primary(group.name, group.epoch, group.primary);
  check_slots();
  check_members();
}

void Oracle::note_events(const Topology& next) {
  const EventId known = topology().history.empty() ? EventId{} : topology().history.back().id;
  for (EventId id = successor(known); next.history.find(id) != nullptr; id = successor(id)) {
    const Event& event = *next.history.find(id);
    world_.trace("== version {}, epoch {}: {}", number(next.version), number(event.epoch), event.message);
    ++tally[event.kind];
    if (event.kind == "switchover") {
      const Term ended{event.group, Epoch{number(event.epoch) - 1}};
      handed_over_[ended] = received_[ended][event.node];
      check_handover(ended);
    }
    if (event.kind != "failover" || !world_.scenario.sync || event.explanation->may_lose.empty()) continue;
    if (!std::exchange(loss_declared_, true)) ++tally["declared_loss"];
    acknowledged_.erase(event.group);
  }
}

// A blank node that takes a dead primary's place takes over its entry too, so it is the run that tells.
void Oracle::on_primary(const std::string& group, Epoch epoch, const Member& member) {
  if (primaries_.try_emplace({group, epoch}, member).first->second.run == member.run) return;
  throw Violation(fmt::format("epoch {} of {} has two primaries", number(epoch), group));
}

void Oracle::check_slots() const {
  for (const Cluster& cluster : topology().clusters) {
    SlotSet owned;
    for (const Shard& shard : cluster.shards) {
      if (owned.intersects(shard.slots)) throw Violation("a slot has two owners");
      owned = owned | shard.slots;
    }
    if (owned != SlotSet::all()) throw Violation("a slot has no owner");
  }
}

void Oracle::on_position(const Member& member, Position position) {
  if (std::exchange(positions_[member], position) > position) check_members();
}

void Oracle::check_members() const {
  for (const auto& [name, acknowledged] : acknowledged_) {
    for (const Member& member : topology().groups.find(name)->in_sync) {
      const auto found = positions_.find(member);
      if (found == positions_.end() || found->second >= acknowledged) continue;
      throw Violation(fmt::format("{} is recorded as in sync, and lacks an acknowledged write", member.node.text));
    }
  }
}

void Oracle::on_received(const Group& group, Epoch epoch, const NodeId& replica, ReplOffset offset) {
  ReplOffset& furthest = received_[{group.name, epoch}][replica];
  furthest = std::max(furthest, offset);
}

// A deposed primary may still run commands: it is rule 1 that keeps their replies in.
void Oracle::on_served(const Group& group, std::size_t key) const {
  if (topology().groups.find(group.name)->epoch != group.epoch || owner_of(topology(), key) == group.name) return;
  throw Violation(fmt::format("{} serves a slot that it does not own", group.name));
}

void Oracle::on_write_answered(const Group& group, ReplOffset offset) {
  answered_[{group.name, group.epoch}] = offset;
  check_handover({group.name, group.epoch});
  if (!group.is_sync()) return;
  const auto holds = [&](const auto& replica) { return replica.second >= offset; };
  if (std::cmp_less(1 + std::ranges::count_if(received_[{group.name, group.epoch}], holds), group.min_in_sync())) {
    throw Violation("a write was acknowledged with fewer holders than min_in_sync");
  }
  if (!world_.scenario.sync) return;
  if (loss_declared_ && topology().groups.find(group.name)->epoch != group.epoch) return;
  Position& acknowledged = acknowledged_[group.name];
  acknowledged = std::max(acknowledged, {group.epoch, offset});
  check_members();
}

// This holds in `async` too.
void Oracle::check_handover(const Term& term) {
  const auto found = handed_over_.find(term);
  if (found != handed_over_.end() && answered_[term] > found->second) throw Violation("a switchover lost a write");
}

std::size_t Oracle::on_call(std::size_t key, std::optional<Value> written) {
  histories_[key].push_back({.written = written, .called = ++moment_});
  return histories_[key].size() - 1;
}

void Oracle::on_return(std::size_t key, std::size_t call, Value seen) {
  if (loss_declared_ || !world_.scenario.sync) return;
  histories_[key][call].seen = seen;
  histories_[key][call].returned = ++moment_;
  ++tally["replies_checked"];
}

void Oracle::check_histories() const {
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (!is_linearizable(histories_[key])) throw Violation(fmt::format("key {} is not linearizable", key));
  }
}

}  // namespace redoubt::sim
