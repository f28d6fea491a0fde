#include "tests/sim/checks/topology_watch.h"

#include <algorithm>

namespace redoubt::sim {

TopologyWatch::TopologyWatch(Fleet& fleet, Tally& tally) : fleet_(fleet), tally_(tally) {
  for (SentinelHost& host : fleet.sentinels) host.learned.connect(std::bind_front(&TopologyWatch::on_chosen, this));
}

const Group* TopologyWatch::owner_of(std::size_t key) const {
  if (!fleet_.scenario.clustered) return topology().groups.find(group_name(key % fleet_.scenario.groups));
  const topology::Cluster* cluster = topology().clusters.find(std::string(kCluster));
  if (cluster == nullptr) return nullptr;
  const auto owns = [slot = slot_of(key_name(key))](const topology::Shard& shard) {
    return shard.slots.contains(slot);
  };
  const auto shard = std::ranges::find_if(cluster->shards, owns);
  return shard == cluster->shards.end() ? nullptr : topology().groups.find(shard->group);
}

NodeHost* TopologyWatch::primary_of(const Group* group) const {
  return group != nullptr ? &fleet_.host_at(group->primary_node().address) : nullptr;
}

bool TopologyWatch::is_listed(const Host& host) const {
  return std::ranges::any_of(topology().groups,
                             [&](const Group& group) { return group.find(host.address()) != nullptr; });
}

topology::GroupId TopologyWatch::id_of(const Group& group) const { return topology::group_id(topology().fleet, group); }

void TopologyWatch::expect_fork() {
  may_have_forked_ = true;
  latest_.header.serial = {};
}

void TopologyWatch::on_chosen(const sentinel::State& state) {
  if (!may_have_forked_) check_agreement(state.topology);
  if (state.header.serial <= latest_.header.serial) return;
  const Topology before = std::exchange(latest_, state).topology;
  if (before == topology()) return;
  if (!may_have_forked_ && topology().version < before.version)
    fleet_.world.fail("sentinels disagree on the order of versions");
  check_slots();
  check_moves(before);
  check_steps(before);
  for (const topology::Event& event : topology().history) {
    if (!events_.emplace(event.id, event.at).second) continue;
    fleet_.world.trace("== version {}, epoch {}: {}", number(topology().version), number(event.epoch), event.message);
    ++tally_[std::string(event.kind.name())];
    happened(event);
  }
  changed(before);
}

void TopologyWatch::check_agreement(const Topology& next) {
  const auto [known, is_new] = versions_.try_emplace(next.version, next);
  if (known->second != next) fleet_.world.fail(fmt::format("sentinels disagree on version {}", number(next.version)));
  if (!is_new) return;
  for (const Group& group : next.groups) {
    // A blank node that takes a dead primary's place takes over its entry too, so it is the run that tells.
    const topology::RunId& run = group.primary.run;
    const auto id = topology::group_id(next.fleet, group);
    if (primaries_.try_emplace({id, group.epoch}, run).first->second == run) continue;
    fleet_.world.fail(fmt::format("epoch {} of {} has two primaries", number(group.epoch), group.name));
  }
}

void TopologyWatch::check_moves(const Topology& before) {
  const std::vector<topology::MoveIntent>& moves = topology().moves;
  for (auto move = moves.begin(); move != moves.end(); ++move) {
    for (auto other = moves.begin(); other != move; ++other) {
      if (move->slots.intersects(other->slots)) fleet_.world.fail("a slot is in two moves");
      if (move->id <= before.last_intent) continue;
      if (move->source == other->source) ++tally_["moves_share_a_source"];
      if (move->target == other->target) ++tally_["moves_share_a_target"];
    }
  }
}

void TopologyWatch::check_steps(const Topology& before) {
  using Step = topology::PlacementStep;
  std::ptrdiff_t unexplained = 0;
  for (const Group& group : topology().groups) {
    unexplained +=
        std::ranges::count_if(group.nodes, [](const topology::Node& node) { return node.replaces.has_value(); });
  }
  for (const topology::Job& job : topology().jobs) {
    const topology::Job* old = before.jobs.find(job.id);
    for (std::size_t place = 0; job.placement && place < job.placement->size(); ++place) {
      const Step& step = (*job.placement)[place];
      if (step.kind == Step::Kind::kReplaceNode && step.state == Step::State::kRunning) --unexplained;
      if (!step.has_ended() || old == nullptr || (*old->placement)[place].state != Step::State::kRunning) continue;
      ++tally_[fmt::format("{}_{}_step_{}", job.actor ? "asked" : "unasked", to_string(job.kind),
                           step.state == Step::State::kDone ? "done" : "failed")];
    }
  }
  if (unexplained != 0) fleet_.world.fail("the newcomers are not those of the steps under way");
}

void TopologyWatch::check_slots() const {
  for (const topology::Cluster& cluster : topology().clusters) {
    SlotSet owned;
    for (const topology::Shard& shard : cluster.shards) {
      if (owned.intersects(shard.slots)) fleet_.world.fail("a slot has two owners");
      owned = owned | shard.slots;
    }
    if (owned != SlotSet::all()) fleet_.world.fail("a slot has no owner");
  }
}

}  // namespace redoubt::sim
