// The fleet in brief, for pages that are read again and again: no answer grows with the number of groups.
#include <algorithm>

#include "clusterd/routes/group_list.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/views.h"

namespace redoubt::clusterd {

namespace {

Outcome get_summary(const Context& context, const CallPtr& call) {
  context.checkups.read([&context, call](const Checkup& checkup) {
    const FleetState state = context.state();
    const FleetTotals& totals = checkup.totals;
    json::object health = verdict_json(checkup);
    for (const auto severity : {topology::Severity::kCritical, topology::Severity::kWarning}) {
      health[severity_name(severity)] = std::ranges::count(checkup.findings, severity, &Finding::severity);
    }
    json::object shown = fleet_json(state);
    shown["health"] = std::move(health);
    shown["groups"] = state.topology.groups.size();
    shown["healthy_groups"] = totals.healthy_groups;
    shown["standalone_groups"] = totals.standalone_groups;
    shown["clusters"] = state.topology.clusters.size();
    shown["nodes"] = totals.nodes;
    shown["nodes_up"] = totals.nodes_up;
    shown["ops_per_second"] = totals.ops_per_second;
    shown["keys"] = totals.keys;
    shown["used_memory"] = totals.used_memory;
    call->reply(std::move(shown));
  });
  return {};
}

Schema fleet_summary_schema() {
  using namespace schema;
  const Schema health = verdict_schema().with(
      {{"critical", integer(), "How many findings are critical."}, {"warning", integer(), "How many are warnings."}});
  return fleet_schema()
      .with({{"health", health},
             {"groups", integer()},
             {"healthy_groups", integer()},
             {"standalone_groups", integer(), "Those in no cluster."},
             {"clusters", integer()},
             {"nodes", integer()},
             {"nodes_up", integer(), "Those that are up or syncing."},
             {"ops_per_second", integer(), "Of the nodes that are up."},
             {"keys", integer(), "Of the primaries."},
             {"used_memory", integer(), "Of the primaries."}})
      .named("FleetSummary");
}

json::object group_summary_json(const FleetState& state, const topology::Group& group) {
  const GroupReport report = report_group(state, group);
  const NodeHistory* history = report.primary().history;
  return {{"name", group.name},
          {"cluster", text_or_null(group.cluster)},
          {"state", to_string(report.state)},
          {"primary", net::to_string(group.primary_node().address)},
          {"durability", group.is_sync() ? "sync" : "async"},
          {"nodes", group.nodes.size()},
          {"nodes_in_sync", report.in_sync_count()},
          {"ops_per_second", report.ops_per_second()},
          {"keys", history != nullptr ? json::value(history->latest->keys) : json::value()},
          {"used_memory", history != nullptr ? json::value(history->latest->used_memory) : json::value()}};
}

Schema group_summary_schema() {
  using namespace schema;
  return object({{"name", text()},
                 {"cluster", text().nullable()},
                 {"state", group_state_schema()},
                 {"primary", text(), "The primary's host:port."},
                 {"durability", choice({"sync", "async"})},
                 {"nodes", integer(1)},
                 {"nodes_in_sync", integer()},
                 {"ops_per_second", integer(), "Of the nodes that are up."},
                 {"keys", integer().nullable(), "Of the primary."},
                 {"used_memory", integer().nullable(), "Of the primary."}})
      .named("GroupSummary");
}

Outcome list_group_summaries(const Context& context, const CallPtr& call) {
  reply_group_list(context, call, group_summary_json);
  return {};
}

Outcome list_cluster_summaries(const Context& context, const CallPtr& call) {
  const auto& clusters = context.fleet.topology().clusters;
  std::vector<std::string> names;
  for (const topology::Cluster& cluster : clusters) names.push_back(cluster.name);
  call->reply(call->page(names, PageOrder::kByName, [&](std::size_t index) {
    return json::object{{"name", names[index]}, {"groups", clusters.find(names[index])->shards.size()}};
  }));
  return {};
}

}  // namespace

void add_summary_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/summary",
              .id = "getSummary",
              .summary = "Give the fleet's health, sentinels and totals.",
              .reply = fleet_summary_schema(),
              .handler = bind_handler(context, get_summary)});
  routes.add({.method = "GET",
              .path = "/summary/groups",
              .id = "listGroupSummaries",
              .summary = "List the groups, without their nodes and settings.",
              .query = group_list_query(),
              .reply = group_list_schema(group_summary_schema()),
              .paged = true,
              .handler = bind_handler(context, list_group_summaries)});
  routes.add({.method = "GET",
              .path = "/summary/clusters",
              .id = "listClusterSummaries",
              .summary = "List the clusters, without their slots.",
              .reply = page(object({{"name", text()}, {"groups", integer(1)}}).named("ClusterSummary")),
              .paged = true,
              .handler = bind_handler(context, list_cluster_summaries)});
}

}  // namespace redoubt::clusterd
