// A closer look at nodes: charts, clients and slow commands.
#include "clusterd/monitoring/replies.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {

namespace {

using Reply = Result<resp::Value>;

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
  const NodePlace place = TRY(context.node(call->parameter("id")));
  context.monitor.watch(place.group->name);
  reply_samples(context, *call, {*place.node});
  return {};
}

Outcome group_samples(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  context.monitor.watch(group.name);
  reply_samples(context, *call, group.nodes);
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
  return object(
             {{"interval_ms", integer(), "The usual time between samples. While they are being read, it is a second."},
              {"samples", array(sample.named("Sample")), "Oldest first."}})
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
}

}  // namespace redoubt::clusterd
