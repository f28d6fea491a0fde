#include "clusterd/jobs/survey.h"

#include <memory>

#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "common/net/event_loop.h"
#include "common/resp/value.h"

namespace redoubt::clusterd {
namespace {

constexpr Seconds kVersionPatience{3};
constexpr Millis kVersionPoll{5};

struct Asked {
  std::string group;
  net::Address address;
  bool primary;
};

std::vector<Asked> nodes_of(const std::vector<const topology::Group*>& groups) {
  std::vector<Asked> nodes;
  for (const topology::Group* group : groups) {
    for (const topology::Node& node : group->nodes) {
      nodes.push_back({group->name, node.address, node.id == group->primary.node});
    }
  }
  return nodes;
}

// A field of a reply that alternates names and values.
const resp::Value& field(const resp::Value& reply, std::string_view name) {
  static const resp::Value kAbsent;
  for (std::size_t i = 0; i + 1 < reply.items.size(); i += 2) {
    if (reply.items[i].text == name) return reply.items[i + 1];
  }
  return kAbsent;
}

std::uint64_t count_in(const resp::Value& value) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(value.integer, 0));
}

void read_memory(GroupUsage& group, const resp::Value& reply) {
  group.used_memory = count_in(field(reply, "used-memory"));
  group.memory_limit = count_in(field(reply, "memory-limit"));
  // A node of 0.1.0 names no policy, and does not evict for a move.
  const std::string& policy = field(reply, "eviction-policy").text;
  group.evicts = policy.starts_with("allkeys-")    ? Evicts::kAnyKey
                 : policy.starts_with("volatile-") ? Evicts::kExpiringKeys
                                                   : Evicts::kNothing;
  const auto keys = static_cast<double>(count_in(field(reply, "keys")));
  group.expiring = keys == 0 ? 0 : static_cast<double>(count_in(field(reply, "expiring-keys"))) / keys;
}

// A node measures for a moment at a time, and says which slots are left. With a cursor it counts every key.
void ask_usage(NodeLinks& links, const topology::Group& owner, const std::string& slots,
               std::optional<std::uint64_t> cursor, const std::shared_ptr<ClusterUsage>& usage, std::size_t group,
               const std::function<void(Status)>& done) {
  std::vector<std::string> request{"CLUSTER", "USAGE", slots};
  if (cursor) request.push_back(std::to_string(*cursor));
  links.ask_primary(owner, std::move(request), [=, &links](Result<resp::Value> reply) {
    const bool can_only_sample = !reply && reply.error().message.starts_with("ERR wrong number of arguments");
    if (can_only_sample && cursor == 0U) return ask_usage(links, owner, slots, std::nullopt, usage, group, done);
    if (!reply) return done(reply.error());
    read_memory(usage->groups[group], *reply);
    const std::vector<resp::Value>& figures = field(*reply, "slots").items;
    for (std::size_t i = 0; i + 3 < figures.size(); i += 4) {
      if (count_in(figures[i]) >= kSlotCount) return done(error("it reports on a slot that does not exist"));
      SlotUsage& slot = usage->slots[count_in(figures[i])];
      slot = {count_in(figures[i + 1]), slot.bytes + count_in(figures[i + 2]), count_in(figures[i + 3])};
    }
    const std::string& left = field(*reply, "left").text;
    if (left.empty()) return done({});
    const auto next = cursor ? std::optional(count_in(field(*reply, "cursor"))) : std::nullopt;
    ask_usage(links, owner, left, next, usage, group, done);
  });
}

void add_keys(ReadinessReport& report, const std::string& group, const resp::Value& reply) {
  for (const resp::Value& database : field(reply, "databases").items) {
    report.groups_with_data.insert(group);
    const std::int64_t number = field(database, "database").integer;
    if (number != 0) report.other_databases[number] += field(database, "keys").integer;
  }
}

Result<ReadinessReport> merge_reports(const std::vector<Asked>& nodes,
                                      const std::vector<Result<resp::Value>>& replies) {
  ReadinessReport report;
  std::set<std::string> hosts_with_map;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!replies[i] && !nodes[i].primary) continue;
    if (!replies[i]) return error("the primary of group {}: {}", nodes[i].group, replies[i].error().message);
    const resp::Value& reply = *replies[i];
    if (nodes[i].primary) add_keys(report, nodes[i].group, reply);
    for (const resp::Value& seen : field(reply, "cross-slot-commands").items) {
      ReadinessReport::CrossSlotUse& use = report.cross_slot_commands[field(seen, "command").text];
      use = {use.count + field(seen, "count").integer, field(seen, "sample").text, field(seen, "client").text};
    }
    for (const resp::Value& host : field(reply, "hosts-with-map").items) hosts_with_map.insert(host.text);
    for (const resp::Value& host : field(reply, "hosts-without-map").items) {
      report.hosts_without_slot_map.insert(host.text);
    }
  }
  for (const std::string& host : hosts_with_map) report.hosts_without_slot_map.erase(host);
  return report;
}

// `done` is told whether the node has the version.
void poll_version(net::EventLoop& loop, NodeLinks& links, const net::Address& address, topology::Version version,
                  Instant deadline, const std::function<void(bool)>& done) {
  links.probe(address, [=, &loop, &links](Result<control::NodeStatus> status) {
    const bool applied = status && status->view >= version;
    if (applied || !status || loop.now() > deadline) return done(applied);
    const auto timer = std::make_shared<net::Timer>(loop);
    timer->after(kVersionPoll,
                 [=, &loop, &links, keep = timer] { poll_version(loop, links, address, version, deadline, done); });
  });
}

}  // namespace

void survey_usage(NodeLinks& links, const topology::Topology& topology, const topology::Cluster& cluster,
                  const SlotSet& wanted, const std::set<std::string>& spared, std::function<void(UsageSurvey)> done,
                  Sizing sizing) {
  const auto cursor = sizing == Sizing::kCounted ? std::optional<std::uint64_t>(0) : std::nullopt;
  const auto usage = std::make_shared<ClusterUsage>();
  for (const topology::Shard& shard : cluster.shards) usage->groups.push_back({shard.group, shard.slots});
  const auto ask = [&](std::size_t i, const std::function<void(Status)>& answered) {
    const topology::Shard& shard = cluster.shards[i];
    if (spared.contains(shard.group)) return answered({});
    ask_usage(links, *topology.groups.find(shard.group), to_string(shard.slots & wanted), cursor, usage, i, answered);
  };
  gather<Status>(cluster.shards.size(), ask, [usage, done = std::move(done)](const std::vector<Status>& outcomes) {
    UsageSurvey survey{std::move(*usage)};
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (!outcomes[i]) survey.failures[survey.usage.groups[i].name] = outcomes[i].error().message;
    }
    done(std::move(survey));
  });
}

void survey_readiness(NodeLinks& links, const std::vector<const topology::Group*>& groups, bool reset,
                      std::function<void(Result<ReadinessReport>)> done) {
  std::vector<std::string> request{"CLUSTER", "READINESS"};
  if (reset) request.emplace_back("RESET");
  const std::vector<Asked> nodes = nodes_of(groups);
  const auto ask = [&](std::size_t i, NodeLinks::OnReply answered) {
    if (!nodes[i].primary) return links.send(nodes[i].address, request, std::move(answered));
    links.ask_primary(**std::ranges::find(groups, nodes[i].group, &topology::Group::name), request,
                      std::move(answered));
  };
  gather<Result<resp::Value>>(
      nodes.size(), ask, [nodes, done = std::move(done)](const auto& replies) { done(merge_reports(nodes, replies)); });
}

void await_version(net::EventLoop& loop, NodeLinks& links, const std::vector<const topology::Group*>& groups,
                   topology::Version version, std::function<void()> done) {
  const std::vector<Asked> nodes = nodes_of(groups);
  const Instant deadline = loop.now() + kVersionPatience;
  const auto ask = [&](std::size_t i, const std::function<void(bool)>& answered) {
    poll_version(loop, links, nodes[i].address, version, deadline, answered);
  };
  gather<bool>(nodes.size(), ask, [done = std::move(done)](const std::vector<bool>&) { done(); });
}

}  // namespace redoubt::clusterd
