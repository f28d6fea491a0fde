#include "tests/unit/clusterd/placement/model_fleet.h"

#include <fmt/format.h>

#include "clusterd/placement/step_rules.h"

namespace redoubt::clusterd::placement {

ModelFleet::ModelFleet() {
  topology.fleet = {"fleet"};
  topology.version = topology::Version{1};
}

void ModelFleet::add_host(const std::string& name, const std::string& zone, std::size_t nodes, std::uint64_t memory,
                          std::uint64_t memory_limit) {
  const topology::Site site{name, zone, memory, true};
  for (std::size_t i = 1; i <= nodes; ++i) {
    const topology::NodeId id{fmt::format("{}:{}", name, i)};
    processes[id] = {{.id = id, .run = {"run"}, .address = {name, static_cast<std::uint16_t>(i)}, .site = site},
                     memory_limit};
  }
  sentinels.push_back({.id = {"sentinel-" + name}, .address = {name, 26379}, .site = site});
  if (topology.voters.empty()) topology.voters = sentinels;
}

void ModelFleet::add_hosts(std::string_view zones, std::size_t nodes) {
  for (const char zone : zones) add_host(fmt::format("h{}", sentinels.size() + 1), std::string(1, zone), nodes);
  mend();
}

Status ModelFleet::create(const GroupOrder& order, topology::GroupSettings settings) {
  observe();
  Layout surveyed = layout();
  const std::vector<Placed> placed = TRY(place_groups(surveyed, order));
  settings.primary_zone = order.primary_zone;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    topology::CreateGroup change{.name = order.names[i], .settings = settings};
    for (const topology::Party& party : placed[i].nodes) change.nodes.push_back(processes.at({party.id}).node);
    EXPECT_EQ(placed[i].reasons.size(), order.size + 1);
    must(change);
  }
  let_nodes_act();
  return {};
}

void ModelFleet::create_on(const std::string& name, const std::vector<std::string>& hosts,
                           topology::GroupSettings settings) {
  topology::CreateGroup change{.name = name, .settings = std::move(settings)};
  for (const std::string& host : hosts) {
    const auto free = std::ranges::find_if(processes, [&](const auto& each) {
      return each.second.node.host() == host && topology.group_of(each.first) == nullptr &&
             std::ranges::count(change.nodes, each.first, &topology::Node::id) == 0;
    });
    ASSERT_NE(free, processes.end());
    change.nodes.push_back(free->second.node);
  }
  must(change);
  let_nodes_act();
}

topology::Verdict ModelFleet::apply(const topology::Change& change) {
  topology = TRY(topology::apply(topology, change, wall_));
  return {};
}

void ModelFleet::must(const topology::Change& change) {
  const topology::Verdict verdict = apply(change);
  EXPECT_TRUE(verdict) << verdict.error().reason;
}

void ModelFleet::let_group_act(const topology::Group& seen) {
  const std::string& name = seen.name;
  if (!is_up(seen.primary_node())) {
    for (const topology::Node& node : seen.nodes) {
      if (is_up(node) && apply(topology::Promote{name, seen.epoch, node.member()})) break;
    }
    if (!is_up(group(name).primary_node())) return;
  } else if (seen.switchover && is_up(*seen.find(seen.switchover->target.node))) {
    must(topology::CompleteSwitchover{name, seen.switchover->id});
  } else if (seen.switchover) {
    must(topology::AbortSwitchover{name, seen.switchover->id, "it timed out"});
  }
  for (const topology::Node& node : seen.nodes) {
    const topology::Group& now = group(name);
    if (is_up(node)) {
      processes.at(node.id).home = topology::group_id(topology.fleet, name, now.created);
      processes.at(node.id).position = {now.epoch};
    }
    if (!now.is_sync() || is_up(node) == now.is_in_sync(node.member())) continue;
    is_up(node) ? must(topology::AddInSync{name, now.epoch, now.revision, node.member()})
                : must(topology::DropInSync{name, now.epoch, now.revision, node.id});
  }
}

void ModelFleet::let_nodes_act() {
  for (const topology::Group& each : topology::Table<topology::Group>(topology.groups)) let_group_act(each);
  observe();
}

void ModelFleet::observe() {
  observations = {};
  const auto status_of = [&](const Process& process) {
    return control::NodeStatus{.node = process.node.id,
                               .run = process.node.run,
                               .fleet = topology.fleet,
                               .position = process.position,
                               .holds_data = !process.home.empty(),
                               .home = process.home,
                               .memory_limit = process.memory_limit,
                               .site = process.node.site};
  };
  for (const topology::Group& each : topology.groups) {
    for (const topology::Node& node : each.nodes) {
      control::NodeStatus status = status_of(processes.at(node.id));
      status.epoch = each.epoch;
      status.role = node.id == each.primary.node ? control::NodeRole::kPrimary : control::NodeRole::kReplica;
      status.has_copy = status.link_up = status.followed = status.holds_data;
      observations.nodes[node.id] = {each.name, node.id, is_up(node),
                                     std::vector<topology::Suspicion>(is_up(node) ? 0 : topology.voters.size()),
                                     status};
    }
  }
  for (const auto& [id, process] : processes) {
    if (observations.nodes.contains(id)) continue;
    observations.spares.push_back({process.node.address, is_up(process.node), status_of(process)});
  }
  for (const topology::Voter& each : sentinels) {
    const control::ObservedSentinel seen{.id = each.id,
                                         .address = each.address,
                                         .reachable = !down.contains(each.host()),
                                         .format = topology::kFormatVersion,
                                         .site = each.site};
    (topology.find_voter(each.id) != nullptr ? observations.sentinels : observations.standbys).push_back(seen);
  }
  timeline_.note(state(), now_);
}

void ModelFleet::pass(Millis time) {
  let_nodes_act();
  now_ += time;
  wall_ += time;
  observe();
}

void ModelFleet::advance_jobs() {
  for (const topology::Job& listed : topology::Table<topology::Job>(topology.jobs)) {
    for (std::size_t place = 0; listed.placement && place < listed.placement->size(); ++place) {
      const topology::Job* job = topology.jobs.find(listed.id);
      if (job == nullptr || job->finished() || (*job->placement)[place].has_ended()) continue;
      observe();
      Action action = next_action(state(), *job, place, {});
      if (action.kind == Action::Kind::kAdopt) {
        const topology::Node& spare = processes.at({(*job->placement)[place].to.id}).node;
        action.change = topology::BeginPlacementStep{job->id, place, spare};
        if (!is_up(spare)) action.change = topology::EndPlacementStep{job->id, place, "it does not answer"};
      }
      if (!action.change || action.patience > Seconds(60)) continue;
      const topology::Verdict verdict = apply(*action.change);
      if (verdict || verdict.error().kind == topology::Refusal::Kind::kStale) continue;
      std::ignore = apply(*next_action(state(), *job, place, {100, verdict.error().reason}).change);
    }
  }
  observe();
}

topology::JobId ModelFleet::start(topology::Job job) {
  job.id = {std::to_string(++jobs_)};
  must(topology::StartPlacement{job});
  return job.id;
}

const topology::Job& ModelFleet::finish(const topology::JobId& id) {
  for (int round = 0; round < 1000 && !topology.jobs.find(id)->finished(); ++round) {
    advance_jobs();
    let_nodes_act();
  }
  EXPECT_TRUE(topology.jobs.find(id)->finished());
  return *topology.jobs.find(id);
}

const topology::Job& ModelFleet::run(topology::JobKind kind, const Plan& plan, std::optional<std::string> host) {
  topology::Job job = job_for(kind, plan, kModelPolicy);
  job.host = std::move(host);
  return finish(start(std::move(job)));
}

std::size_t ModelFleet::mend() {
  constexpr std::size_t kEndless = 50;
  std::size_t jobs = 0;
  while (jobs < kEndless) {
    pass(Seconds(2));
    const Mending mending = decide();
    if (!mending.job && mending.discards.empty()) break;
    for (const control::ObservedSpare& spare : mending.discards) processes.at(spare.status.node).home = {};
    if (!mending.job) continue;
    finish(start(*mending.job));
    ++jobs;
  }
  EXPECT_LT(jobs, kEndless);
  return jobs;
}

std::multiset<std::string> ModelFleet::hosts_of(const std::string& name) const {
  std::multiset<std::string> hosts;
  for (const topology::Node& node : group(name).nodes) hosts.insert(node.host());
  return hosts;
}

std::multiset<std::string> ModelFleet::voter_hosts() const {
  std::multiset<std::string> hosts;
  for (const topology::Voter& voter : topology.voters) hosts.insert(voter.host());
  return hosts;
}

std::map<std::string, std::size_t> ModelFleet::primaries() const {
  std::map<std::string, std::size_t> counts;
  for (const topology::Group& each : topology.groups) {
    for (const topology::Node& node : each.nodes) counts[node.host()] += node.id == each.primary.node ? 1 : 0;
  }
  return counts;
}

}  // namespace redoubt::clusterd::placement
