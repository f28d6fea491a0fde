#include "tests/sim/actors/operator.h"

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "server/fleet/membership/status_report.h"

namespace redoubt::sim {
namespace {

using boost::json::array;
using boost::json::object;

std::string path_of(const Group& group) { return "/groups/" + group.name; }

// When no node that was in sync has come back with data, an operator has to choose.
bool needs_force(const Topology& topology, const Group& group) {
  const topology::Event* blocked = topology::blocked_failover_of(topology, group);
  return blocked != nullptr && (blocked->message.find("no node that was in sync has its data") != std::string::npos ||
                                blocked->message.ends_with("keeps files."));
}

// Sentinels do not take such a node for the member that was at its address.
bool is_on_wrong_directory(const NodeHost& host, const topology::Node& listed, const topology::GroupId& group) {
  if (!host.is_up()) return false;
  const control::NodeStatus status = host.node().status.current();
  return status.node != listed.id && status.home != group && (status.holds_data || !status.fleet.empty());
}

}  // namespace

Operator::Operator(Fleet& fleet, Oracle& oracle) : fleet_(fleet), world_(fleet.world), watch_(oracle.watch) {}

void Operator::call(const char* method, const std::string& path, const object& body, Answered done) {
  const std::string_view verb = method;
  const std::string text = verb == "GET" || verb == "DELETE" ? "" : serialize(body);
  const std::string request = fmt::format("{} {}", method, path);
  if (pending_.contains(request)) return;
  world_.trace("operator: {} {}", request, text);
  pending_[request] = http::Fetch::start(
      fleet_.user.loop,
      {.method = method,
       .url = fmt::format("http://{}/api/v1{}", to_string(fleet_.clusterd.address()), path),
       .headers = {{"Authorization", std::string("Bearer ") + kAdminToken}, {"Content-Type", "application/json"}},
       .body = text,
       .timeout = Seconds(3)},
      [this, request, done = std::move(done)](const Result<http::Response>& response) {
        const int status = response ? response->status : 0;
        world_.trace("operator: {}: {} {}", request, status,
                     !response      ? response.error().message
                     : status < 300 ? ""
                                    : response->body);
        if (status == 500) world_.fail(request + " failed: " + response->body);
        if (done) done(status, response ? response->body : "");
        pending_.erase(std::string(request));
      });
}

void Operator::command(const Host& host, Words words, std::function<void(const std::string&)> done) {
  const std::string request = fmt::format("{} {}", host.name, fmt::join(words, " "));
  world_.trace("operator: {}", request);
  connections_.emplace_back(fleet_.user.loop, host.address())
      .send({std::move(words)}, [this, request, done](const auto& replies) {
        const std::string reply = replies.empty() ? "closed" : replies.front().text;
        world_.trace("operator: {}: {}", request, reply);
        if (done) done(reply);
      });
}

void Operator::keep_up() {
  if (stopped_) return;
  world_.after(world_.up_to(Millis(250)), [this] { keep_up(); });
  const Topology& topology = watch_.topology();
  if (topology.voters.empty()) return;
  build();
  mend_sentinels();
  if (!restoring_ && !world_.chance(0.2)) return;
  for (std::size_t index = 0; index < fleet_.scenario.groups; ++index) {
    if (const Group* group = topology.groups.find(group_name(index))) restore(*group, index);
  }
  if (fleet_.scenario.spares > 0) restore_spares();
  for (const topology::Job& job : topology.jobs) {
    if (job.state == topology::JobState::kPaused) call("POST", "/jobs/" + job.id.text + "/resume");
  }
}

void Operator::build() {
  const Scenario& scenario = fleet_.scenario;
  const Topology& topology = watch_.topology();
  array groups;
  for (std::size_t index = 0; index < scenario.groups; ++index) {
    const std::string name = group_name(index);
    groups.emplace_back(name);
    if (topology.groups.find(name) != nullptr) continue;
    std::vector<NodeHost*> hosts = fleet_.hosts_of(index);
    std::swap(hosts.front(), world_.any_of(hosts));
    array nodes;
    for (const NodeHost* host : hosts) nodes.emplace_back(to_string(host->address()));
    object body{{"name", name},
                {"nodes", nodes},
                {"durability", scenario.sync ? "sync" : "async"},
                {"down_after_ms", scenario.down_after.count()},
                {"detection", scenario.adaptive ? "adaptive" : "fixed"},
                {"reads", scenario.leased ? "leased" : "confirmed"},
                {"force", deleted_.contains(name)}};
    if (scenario.min_in_sync > 0) body["min_in_sync"] = scenario.min_in_sync;
    if (scenario.spares > 0) body["replace_after_ms"] = scenario.replace_after.count();
    return call("POST", "/groups", body);
  }
  if (scenario.clustered && topology.clusters.empty())
    call("POST", "/clusters", {{"name", kCluster}, {"groups", groups}});
}

void Operator::mend_sentinels() {
  const Topology& topology = watch_.topology();
  std::vector<const SentinelHost*> members;
  std::size_t blank = 0;
  bool rolled_back = false;
  for (const SentinelHost& host : fleet_.sentinels) {
    if (!host.is_up()) continue;
    const auto voter = std::ranges::find(topology.voters, host.address(), &topology::Voter::address);
    const std::string address = to_string(host.address());
    rolled_back |= host.sentinel().store().fault().has_value();
    if (voter == topology.voters.end()) {
      if (restoring_ || world_.chance(0.2)) call("POST", "/sentinels", {{"address", address}});
    } else if (voter->id != host.sentinel().options().id) {
      ++blank;
      call("POST", "/sentinels", {{"address", address}, {"replaces", voter->id.text}});
    } else {
      members.push_back(&host);
    }
  }
  const bool lost_majority = topology.voters.size() - blank < topology::majority_of(topology.voters.size());
  if (!(rolled_back || lost_majority) || members.empty() || world_.now() < next_recovery_) return;
  if (!restoring_ && !(fleet_.scenario.reckless && world_.chance(0.2))) return;
  if (!watch_.may_have_forked()) return;
  force_recovery(*members.front());
}

void Operator::force_recovery(const SentinelHost& sentinel) {
  next_recovery_ = world_.now() + Seconds(8);
  command(sentinel, {"SENTINEL", "VOTER", "RECOVER", "FORCE"}, [this](const std::string& reply) {
    // A refusal may say which nodes to stop meanwhile. That is the last resort, for when all others have had their say.
    // It names one group at a time, so the next refusal may add to those that are stopped.
    const auto has_had_its_say = [this](const NodeHost& host) { return host.is_up() || kept_down_.contains(&host); };
    if (!restoring_ || !std::ranges::all_of(fleet_.nodes, has_had_its_say) || ++refused_recoveries_ < 2) return;
    for (NodeHost& host : fleet_.nodes) {
      if (reply.find(fmt::format("stop those of '{}'", Fleet::group_of(host))) == std::string::npos) continue;
      if (!kept_down_.insert(&host).second) continue;
      host.kill();
      world_.after(Seconds(3), [this, &host] {
        kept_down_.erase(&host);
        host.start();
      });
      next_recovery_ = world_.now();
    }
  });
}

void Operator::restore(const Group& group, std::size_t index) {
  if (needs_force(watch_.topology(), group)) {
    call("POST", path_of(group) + "/promote", {{"to", world_.any_of(group.nodes).id.text}});
  }
  for (NodeHost* host : fleet_.hosts_of(index)) {
    const topology::Node* node = group.find(host->address());
    if (node == nullptr) {
      if (fleet_.scenario.spares == 0) add_node(group, *host);
    } else if (restoring_ && is_on_wrong_directory(*host, *node, watch_.id_of(group))) {
      world_.trace("operator: gives {} an empty directory", host->name);
      host->kill();
      host->disk.restore({});
      host->start();
    } else if (node->priority == 0 || node->maintenance) {
      call("PATCH", "/nodes/" + node->id.text, {{"priority", topology::kDefaultPriority}, {"maintenance", false}});
    }
  }
  if (group.settings.maintenance) call("PATCH", path_of(group), {{"maintenance", false}});
  if (fleet_.scenario.spares > 0) restore_with_spares(group);
}

void Operator::restore_with_spares(const Group& group) {
  if (group.size() < fleet_.scenario.nodes_per_group) call("POST", path_of(group) + "/nodes");
  const topology::Node& any = world_.any_of(group.nodes);
  if (group.size() > fleet_.scenario.nodes_per_group) call("DELETE", path_of(group) + "/nodes/" + any.id.text);
  // Repair needs a primary to copy. A group that has none may be waiting for this very node.
  const NodeHost& primary = *watch_.primary_of(&group);
  const bool has_primary = primary.is_up() && primary.node().membership.role().is_primary();
  NodeHost& host = fleet_.host_at(any.address);
  if (!host.is_gone || has_primary || !restoring_ || world_.now() < restoring_since_ + Seconds(3)) return;
  host.is_gone = false;
  host.start();
}

void Operator::restore_spares() {
  constexpr Seconds kLongWait{12};
  const Topology& topology = watch_.topology();
  if (topology.host_marks) call("PATCH", "/hosts/" + topology.host_marks->front().name, {{"drained", false}});
  if (!restoring_ || world_.now() < restoring_since_ + kLongWait || !world_.chance(0.05)) return;
  // A job was cancelled, the spares are in the wrong zone, or they keep data that only an operator discards.
  call("POST", "/repair");
  // Or they would keep less on disk than the node that was lost.
  for (const Group& group : topology.groups) {
    const object durable{{"appendonly", "yes"}, {"appendfsync", "always"}};
    call("PATCH", path_of(group) + "/settings", {{"settings", durable}, {"force", true}});
  }
  for (NodeHost& host : fleet_.nodes) {
    if (watch_.is_listed(host) || (host.is_up() && !host.node().status.current().holds_data)) continue;
    world_.trace("operator: gives {} an empty directory", host.name);
    host.kill();
    host.disk.restore({});
    host.is_gone = false;
    host.start();
  }
}

void Operator::steer_placement(const Group& group) {
  if (steer_some_job()) return;
  const std::uint64_t roll = world_.random.below(100);
  if (roll < 45) return call("POST", fmt::format("/hosts/{}/drain", world_.any_of(group.nodes).host()));
  if (roll < 65) return call("PATCH", path_of(group), {{"primary_zone", world_.any_of(kZones)}});
  call("POST", roll < 90 ? "/balance" : "/repair");
}

bool Operator::steer_some_job() {
  for (const topology::Job& job : watch_.topology().jobs) {
    if (job.finished() || !world_.chance(0.2)) continue;
    call("POST", fmt::format("/jobs/{}/{}", job.id.text, world_.any_of(std::array{"pause", "resume", "cancel"})));
    return true;
  }
  return false;
}

void Operator::add_node(const Group& group, const NodeHost& host) {
  const bool force = world_.chance(0.6);
  // With no role, it keeps its keys for as long as it runs.
  const bool keeps_keys = host.is_up() && host.node().membership.role().kind == control::NodeRole::kNone &&
                          host.node().databases.total_keys() > 0 && host.node().membership.view() != nullptr;
  call("POST", path_of(group) + "/nodes", {{"address", to_string(host.address())}, {"force", force}},
       [=, this, &host, run = &host.node()](int status, const std::string&) {
         // Rule 11.
         if (status == 201 && !force && keeps_keys && &host.node() == run)
           world_.fail(host.name + " held data, and was adopted without force");
       });
}

void Operator::meddle() {
  const Group* group = watch_.topology().groups.find(group_name(world_.random.below(fleet_.scenario.groups)));
  if (group == nullptr) return;
  if (fleet_.scenario.spares > 0 && world_.chance(0.4)) return steer_placement(*group);
  if (fleet_.scenario.reckless && world_.chance(0.25)) return overrule(*group);
  if (fleet_.scenario.retunes && world_.chance(0.5)) return retune(*group);
  if (fleet_.scenario.reconfigures && world_.chance(0.6)) return reconfigure(*group);
  if (!watch_.topology().clusters.empty() && world_.chance(0.7)) return steer_slots();
  if (world_.chance(0.25))
    return command(world_.any_of(fleet_.nodes), {world_.chance(0.5) ? "BGREWRITEAOF" : "BGSAVE"});
  if (!group->losses.empty() && world_.chance(0.3)) return call("POST", path_of(*group) + "/acknowledge");
  call("POST", path_of(*group) + "/switchover", {{"timeout_ms", 300}});
}

void Operator::steer_slots() {
  if (steer_some_job()) return;
  const int limit = world_.chance(0.2) ? 20'000 : 0;
  if (world_.chance(0.25)) {
    // One group gives to all the others, or takes from them.
    const object weights{{group_name(world_.random.below(fleet_.scenario.groups)), world_.chance(0.5) ? 0 : 5}};
    return call("POST", fmt::format("/clusters/{}/rebalance", kCluster),
                {{"weights", weights}, {"force", true}, {"max_bytes_per_second", limit}});
  }
  const std::size_t key = world_.random.below(kKeys);
  const SlotSet slots = slots_of_key(key) | slots_of_key(world_.random.below(kKeys));
  std::string target = watch_.owner_of(key)->name;
  while (target == watch_.owner_of(key)->name) target = group_name(world_.random.below(fleet_.scenario.groups));
  call("POST", fmt::format("/clusters/{}/migrations", kCluster),
       {{"slots", to_string(slots)}, {"to", target}, {"force", true}, {"max_bytes_per_second", limit}});
}

void Operator::reconfigure(const Group& group) {
  const std::string& node = world_.any_of(group.nodes).id.text;
  const std::uint64_t roll = world_.random.below(100);
  if (roll < 20 && !fleet_.scenario.loses_topology) {
    call("DELETE", "/sentinels/" + world_.any_of(watch_.topology().voters).id.text);
  } else if (roll < 55 && !fleet_.scenario.sync) {
    call("PATCH", path_of(group), {{"durability", group.is_sync() ? "async" : "sync"}});
  } else if (roll < 45) {
    const auto [name, value] =
        world_.any_of(std::array<std::pair<const char*, const char*>, 6>{{{"appendonly", "yes"},
                                                                          {"appendonly", "no"},
                                                                          {"appendfsync", "always"},
                                                                          {"appendfsync", "no"},
                                                                          {"save", ""},
                                                                          {"save", "1 1"}}});
    call("PATCH", path_of(group) + "/settings", {{"settings", object{{name, value}}}, {"force", true}});
  } else if (roll < 60) {
    call("PATCH", path_of(group), {{"min_in_sync", 1 + world_.random.below(2)}, {"maintenance", world_.chance(0.3)}});
  } else if (roll < 85) {
    call("DELETE", path_of(group) + "/nodes/" + node);
  } else {
    call("PATCH", "/nodes/" + node, {{"priority", world_.random.below(3)}, {"maintenance", world_.chance(0.3)}});
  }
}

void Operator::retune(const Group& group) {
  if (!group.is_sync() || world_.chance(0.4)) {
    return call("PATCH", path_of(group), {{"detection", group.is_adaptive() ? "fixed" : "adaptive"}});
  }
  call("PATCH", path_of(group), {{"reads", group.settings.reads == topology::Reads::kLeased ? "confirmed" : "leased"}});
}

void Operator::overrule(const Group& group) {
  if (fleet_.scenario.clustered || fleet_.scenario.spares > 0 || world_.chance(0.7)) {
    return call("POST", path_of(group) + "/promote", {{"to", world_.any_of(group.nodes).id.text}});
  }
  deleted_.insert(group.name);
  call("DELETE", path_of(group));
}

}  // namespace redoubt::sim
