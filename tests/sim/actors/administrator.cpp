#include "tests/sim/actors/administrator.h"

#include "clusterd/jobs/schedule.h"

namespace redoubt::sim {
namespace {

constexpr const char* kCluster = "c";

SlotSet slots_of_key(std::size_t key) { return SlotSet::range(key * kSlotsPerKey, (key + 1) * kSlotsPerKey - 1); }

// When no recorded node has come back with data, an operator has to choose.
bool needs_force(const Topology& topology, const Group& group) {
  return std::ranges::any_of(topology.history, [&](const Event& event) {
    return event.group == group.name && event.epoch == group.epoch && event.kind == "failover_blocked" &&
           (event.message.ends_with("another group's.") || event.message.ends_with("keeps files."));
  });
}

}  // namespace

Administrator::Administrator(Fleet& fleet) : fleet_(fleet), world_(fleet.world) { keep_up(); }

bool Administrator::has_built_fleet() const {
  const Topology& topology = fleet_.oracle.topology();
  return world_.scenario.groups == 1 ? !topology.groups.empty() : !topology.clusters.empty();
}

void Administrator::meddle() {
  consult(world_.scenario.reconfigures && world_.chance(0.6) ? &Administrator::reconfigure : &Administrator::whims);
}

void Administrator::keep_up() {
  consult(&Administrator::duties);
  world_.after(world_.up_to(Millis(120)), [this] { keep_up(); });
}

void Administrator::consult(Plan plan) {
  SentinelHost& host = fleet_.any_of(fleet_.sentinels);
  world_.after(host, {}, [this, &host, plan] {
    if (!host.sentinel().store().ready()) return;
    for (Change& change : (this->*plan)(host.sentinel().store().topology())) {
      host.sentinel().propose({.change = std::move(change)}, [this](const control::Outcome& outcome) {
        if (outcome.refusal) world_.trace("the operator is refused: {}", outcome.refusal->reason);
      });
    }
  });
}

std::vector<Change> Administrator::duties(const Topology& topology) {
  std::vector<Change> changes = build(topology);
  for (const Voter& voter : topology.voters) {
    const SentinelHost& host = *std::ranges::find(fleet_.sentinels, voter.address, &Host::address);
    if (host.process && host.id != voter.id) changes.emplace_back(ReplaceVoter{voter.id, {host.id, voter.address}});
  }
  if (restoring_ || world_.chance(0.1)) restore(topology, changes);
  const auto serves = [this](const Group& group) { return fleet_.host_of(group.primary_node()).process != nullptr; };
  for (const Job& job : topology.jobs) {
    if (restoring_ && job.state == JobState::kPaused) changes.emplace_back(SteerJob{job.id, SteerJob::Order::kResume});
    for (const BeginMove& move : clusterd::next_moves(topology, job, serves)) changes.emplace_back(move);
  }
  return changes;
}

std::vector<Change> Administrator::build(const Topology& topology) {
  const Scenario& scenario = world_.scenario;
  std::vector<Change> changes;
  for (std::size_t group = 0; group < scenario.groups; ++group) {
    if (topology.groups.find(Fleet::group_name(group)) != nullptr) continue;
    CreateGroup create{.name = Fleet::group_name(group),
                       .settings = {.durability = scenario.sync ? Durability::kSync : Durability::kAsync,
                                    .down_after = scenario.down_after,
                                    .min_in_sync = scenario.min_in_sync}};
    for (const NodeHost* host : fleet_.hosts_of(group)) {
      if (!host->process) return changes;
      create.nodes.push_back({.id = host->id, .run = host->node().self.run, .address = host->address});
    }
    changes.emplace_back(std::move(create));
  }
  if (scenario.groups == 1 || !topology.clusters.empty()) return changes;
  CreateCluster create{.name = kCluster};
  for (std::size_t group = 0; group < scenario.groups; ++group) create.shards.push_back({Fleet::group_name(group)});
  for (std::size_t key = 0; key < kKeys; ++key) {
    SlotSet& slots = create.shards[key % scenario.groups].slots;
    slots = slots | slots_of_key(key);
  }
  changes.emplace_back(std::move(create));
  return changes;
}

std::vector<Change> Administrator::whims(const Topology& topology) {
  if (topology.clusters.empty() || world_.chance(0.25)) {
    const std::string group = Fleet::group_name(world_.random.below(world_.scenario.groups));
    return {BeginSwitchover{.group = group, .job = {world_.new_id("j")}, .timeout = Millis(300)}};
  }
  for (const Job& job : topology.jobs) {
    if (job.finished() || !world_.chance(0.2)) continue;
    return {SteerJob{job.id, static_cast<SteerJob::Order>(world_.random.below(3))}};
  }
  return {StartJob{new_job(topology)}};
}

std::vector<Change> Administrator::reconfigure(const Topology& topology) {
  const Group* group = topology.groups.find(Fleet::group_name(world_.random.below(world_.scenario.groups)));
  if (group == nullptr || world_.chance(0.35)) return {RemoveVoter{fleet_.any_of(topology.voters).id}};
  if (!world_.scenario.sync && world_.chance(0.6)) {
    return {
        ConfigureGroup{.group = group->name, .durability = group->is_sync() ? Durability::kAsync : Durability::kSync}};
  }
  const NodeId& node = fleet_.any_of(group->nodes).id;
  if (world_.chance(0.6)) return {RemoveNode{group->name, node}};
  return {ConfigureNode{group->name, node, static_cast<int>(world_.random.below(3)), world_.chance(0.3)}};
}

void Administrator::restore(const Topology& topology, std::vector<Change>& changes) {
  for (const SentinelHost& host : fleet_.sentinels) {
    if (std::ranges::count(topology.voters, host.address, &Voter::address) > 0) continue;
    changes.emplace_back(AddVoter{{host.id, host.address}});
    break;
  }
  for (std::size_t index = 0; index < world_.scenario.groups; ++index) {
    const Group* group = topology.groups.find(Fleet::group_name(index));
    if (group == nullptr) continue;
    if (needs_force(topology, *group)) {
      changes.emplace_back(
          Promote{group->name, group->epoch, fleet_.any_of(group->nodes).member(), Promote::Basis::kForced});
    }
    for (const NodeHost* host : fleet_.hosts_of(index)) {
      const Node* node = group->find(host->address);
      if (node == nullptr && host->process) {
        changes.emplace_back(AddNode{group->name, {host->id, host->node().self.run, host->address}});
      } else if (node != nullptr && (node->priority == 0 || node->maintenance)) {
        changes.emplace_back(ConfigureNode{group->name, node->id, kDefaultPriority, false});
      }
    }
  }
}

Job Administrator::new_job(const Topology& topology) {
  Job job{.id = {world_.new_id("j")}, .cluster = kCluster};
  for (std::size_t key = 0; key < kKeys; ++key) {
    const std::string source = owner_of(topology, key);
    const std::string target = Fleet::group_name(world_.random.below(world_.scenario.groups));
    if (source != target && world_.chance(0.6)) job.steps.push_back({slots_of_key(key), source, target});
  }
  return job;
}

}  // namespace redoubt::sim
