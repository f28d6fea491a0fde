// A closer look at nodes: charts, clients, slow commands and settings.
#include <algorithm>

#include "clusterd/access/secrets.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/insight/replies.h"
#include "clusterd/routes/context.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

using Reply = Result<resp::Value>;
using Addresses = std::vector<net::Address>;

Problem failure_of(const net::Address& node, const Error& why) {
  return node_failure(fmt::format("{}: {}.", net::to_string(node), why.message));
}

void reply_samples(const Context& context, Call& call, const std::vector<topology::Node>& nodes) {
  std::vector<const NodeHistory*> histories;
  for (const topology::Node& node : nodes) {
    const auto found = context.monitor.histories().find(node.id);
    if (found != context.monitor.histories().end()) histories.push_back(&found->second);
  }
  json::object shown{{"interval_ms", context.monitor.interval().count()}};
  json::array& samples = shown["samples"].emplace_array();
  const UnixMillis since = unix_millis(call.integer("since").value_or(0));
  for (const Sample& sample : merge_samples(histories)) {
    if (sample.at <= since) continue;
    const auto lookups = static_cast<double>(sample.hits + sample.misses);
    samples.push_back(json::object{
        {"at", count_of(sample.at)},
        {"ops_per_second", sample.ops_per_second},
        {"latency_ms", sample.latency_ms},
        {"used_memory", sample.used_memory},
        {"max_memory", sample.max_memory},
        {"hit_rate", lookups > 0 ? json::value(static_cast<double>(sample.hits) / lookups) : json::value()},
        {"evictions_per_second", sample.evictions_per_second},
        {"lag_bytes", sample.lag_bytes},
        {"clients", sample.clients},
        {"keys", sample.keys}});
  }
  call.reply(std::move(shown));
}

Outcome node_samples(const Context& context, const CallPtr& call) {
  reply_samples(context, *call, {*TRY(context.node(call->parameter("id"))).node});
  return {};
}

Outcome group_samples(const Context& context, const CallPtr& call) {
  reply_samples(context, *call, TRY(context.group(call->parameter("name")))->nodes);
  return {};
}

Outcome reply_list(const Context& context, const CallPtr& call, std::vector<std::string> command,
                   json::array (*read)(const resp::Value&)) {
  const net::Address address = TRY(context.node(call->parameter("id"))).node->address;
  context.links.send(address, std::move(command), [call, address, read](const Reply& reply) {
    if (!reply) return call->fail(failure_of(address, reply.error()));
    call->reply_page(read(*reply), "id", PageOrder::kNewestFirst);
  });
  return {};
}

Outcome list_clients(const Context& context, const CallPtr& call) {
  return reply_list(context, call, {"CLIENT", "LIST"},
                    [](const resp::Value& reply) { return clients_json(reply.text); });
}

Outcome list_slow_commands(const Context& context, const CallPtr& call) {
  return reply_list(context, call, {"SLOWLOG", "GET", "1000"}, slow_commands_json);
}

// The primary comes first.
Addresses addresses_of(const topology::Group& group) {
  Addresses addresses{group.primary_node().address};
  for (const topology::Node& node : group.nodes) {
    if (node.id != group.primary.node) addresses.push_back(node.address);
  }
  return addresses;
}

void ask_all(const Context& context, const Addresses& nodes, const std::vector<std::string>& command,
             std::function<void(std::vector<Reply>)> done) {
  gather<Reply>(
      nodes.size(),
      [&](std::size_t i, NodeLinks::OnReply each) { context.links.send(nodes[i], command, std::move(each)); },
      std::move(done));
}

bool is_particular_to_a_node(std::string_view setting) {
  constexpr std::string_view kNames[] = {"bind",      "dir",     "logfile",  "pidfile",   "port",
                                         "replicaof", "slaveof", "tls-port", "unixsocket"};
  return std::ranges::find(kNames, setting) != std::end(kNames) || setting.find("announce") != std::string_view::npos ||
         (setting.starts_with("tls-") && setting.ends_with("-file"));
}

// Shows the first node's settings, and where the others that answer differ.
void reply_settings(const Context& context, const CallPtr& call, const Addresses& nodes) {
  ask_all(context, nodes, {"CONFIG", "GET", "*"}, [call, nodes](const std::vector<Reply>& replies) {
    if (!replies[0]) return call->fail(failure_of(nodes[0], replies[0].error()));
    const std::map<std::string, std::string> first = read_settings(*replies[0]);
    json::object settings;
    for (const auto& [name, value] : first) settings[name] = value;
    json::array differences;
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      if (!replies[i]) continue;
      for (const auto& [name, value] : read_settings(*replies[i])) {
        if (is_particular_to_a_node(name) || (first.contains(name) && first.at(name) == value)) continue;
        differences.push_back(json::object{{"name", name}, {"node", net::to_string(nodes[i])}, {"value", value}});
      }
    }
    call->reply(json::object{{"settings", settings}, {"differences", differences}});
  });
}

Outcome node_settings(const Context& context, const CallPtr& call) {
  reply_settings(context, call, {TRY(context.node(call->parameter("id"))).node->address});
  return {};
}

Outcome group_settings(const Context& context, const CallPtr& call) {
  reply_settings(context, call, addresses_of(*TRY(context.group(call->parameter("name")))));
  return {};
}

// The primary goes first and alone, so a value that is refused changes nothing.
void set_everywhere(const Context& context, const CallPtr& call, const Addresses& nodes,
                    const std::vector<std::string>& command) {
  context.links.send(nodes[0], command, [&context, call, nodes, command](const Reply& reply) {
    if (!reply) {
      const bool refused = reply.error().message.starts_with("ERR ");
      return call->fail(refused ? invalid("settings", reply.error().message.substr(4))
                                : failure_of(nodes[0], reply.error()));
    }
    const Addresses replicas(nodes.begin() + 1, nodes.end());
    ask_all(context, replicas, command, [&context, call, nodes, replicas](const std::vector<Reply>& replies) {
      std::string failures;
      for (std::size_t i = 0; i < replies.size(); ++i) {
        if (!replies[i]) failures += " " + failure_of(replicas[i], replies[i].error()).detail;
      }
      if (failures.empty()) return reply_settings(context, call, nodes);
      call->fail(node_failure("The primary took the settings, but not every replica did." + failures));
    });
  });
}

Outcome change_settings(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  std::vector<std::string> command{"CONFIG", "SET"};
  std::vector<std::string> effects;
  for (const auto& setting : call->fields().at("settings").as_object()) {
    const std::string name = setting.key();
    const std::string value(setting.value().as_string());
    if (is_particular_to_a_node(to_lower(name))) {
      return invalid("settings." + name, fmt::format("{} differs from node to node, so a group cannot set it.", name));
    }
    command.insert(command.end(), {name, value});
    effects.push_back(printable(fmt::format("Every node of group {} sets {}{}.", group.name, name,
                                            names_a_secret(name) ? "" : " to " + quote(value))));
  }
  if (effects.empty()) return invalid("settings", "settings must name at least one setting.");
  call->dry_run() ? call->reply_effects(effects) : set_everywhere(context, call, addresses_of(group), command);
  return {};
}

Schema samples_schema() {
  using namespace schema;
  const Schema sample = object({{"at", integer()},
                                {"ops_per_second", number(), "For a group, that of its busiest node."},
                                {"latency_ms", number(), "The round trip of a request from the daemon."},
                                {"used_memory", integer()},
                                {"max_memory", integer()},
                                {"hit_rate", number().nullable(), "From 0 to 1; null when nothing was looked up."},
                                {"evictions_per_second", number()},
                                {"lag_bytes", integer(), "For a group, that of its furthest replica."},
                                {"clients", integer()},
                                {"keys", integer()}});
  return object({{"interval_ms", integer()}, {"samples", array(sample.named("Sample")), "Oldest first."}})
      .named("Samples");
}

}  // namespace

void add_inspection_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const Field since{"since", integer(), "Only samples after this time."};
  const Schema client = object({{"id", integer()},
                                {"address", text()},
                                {"name", text()},
                                {"user", text()},
                                {"library", text()},
                                {"database", integer()},
                                {"age_seconds", integer()},
                                {"idle_seconds", integer()},
                                {"last_command", text()},
                                {"kind", choice({"client", "replica", "primary"})},
                                {"memory", integer()}});
  const Schema slow = object({{"id", integer()},
                              {"at", integer()},
                              {"duration_us", integer()},
                              {"command", array(text())},
                              {"client_address", text()},
                              {"client_name", text()}});
  const Schema difference = object({{"name", text()}, {"node", text()}, {"value", text()}});
  const Schema settings = object({{"settings", map(text()), "For a group, the primary's. Secrets are left out."},
                                  {"differences", array(difference), "Where a replica differs from the primary."}})
                              .named("NodeSettings");

  routes.add({.method = "GET",
              .path = "/nodes/{id}/samples",
              .id = "getNodeSamples",
              .summary = "Give a node's recent figures, for charts.",
              .query = {since},
              .reply = samples_schema(),
              .handler = bind_handler(context, node_samples)});
  routes.add({.method = "GET",
              .path = "/groups/{name}/samples",
              .id = "getGroupSamples",
              .summary = "Give a group's recent figures, for charts.",
              .query = {since},
              .reply = samples_schema(),
              .handler = bind_handler(context, group_samples)});
  routes.add({.method = "GET",
              .path = "/nodes/{id}/clients",
              .id = "listClients",
              .summary = "List a node's clients, newest first.",
              .reply = page(client.named("Client")),
              .paged = true,
              .handler = bind_handler(context, list_clients)});
  routes.add({.method = "GET",
              .path = "/nodes/{id}/slowlog",
              .id = "listSlowCommands",
              .summary = "List a node's slow commands, newest first.",
              .role = Role::kOperator,
              .reply = page(slow.named("SlowCommand")),
              .paged = true,
              .handler = bind_handler(context, list_slow_commands)});
  routes.add({.method = "GET",
              .path = "/nodes/{id}/settings",
              .id = "getNodeSettings",
              .summary = "Give a node's settings.",
              .reply = settings,
              .handler = bind_handler(context, node_settings)});
  routes.add({.method = "GET",
              .path = "/groups/{name}/settings",
              .id = "getGroupSettings",
              .summary = "Give the settings of a group's nodes.",
              .reply = settings,
              .handler = bind_handler(context, group_settings)});
  routes.add({.method = "PATCH",
              .path = "/groups/{name}/settings",
              .id = "changeGroupSettings",
              .summary = "Run CONFIG SET on every node of a group.",
              .role = Role::kAdmin,
              .body = object({{"settings", map(text()), "Values by directive name."}}),
              .reply = settings,
              .dry_run = effects(),
              .handler = bind_handler(context, change_settings)});
}

}  // namespace redoubt::clusterd
