#include "clusterd/routes/views.h"

#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/group_settings.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/source_views.h"
#include "common/base/crypto.h"

namespace redoubt::clusterd {

using namespace schema;

json::object sentinel_json(const FleetState& state, const topology::Voter& voter) {
  const control::ObservedSentinel* seen = find_live_sentinel(state, voter);
  return {{"id", voter.id.text},
          {"address", net::to_string(voter.address)},
          {"host", printable(voter.host())},
          {"zone", text_or_null(printable(voter.zone()))},
          {"state", seen != nullptr ? "up" : "down"},
          {"version", seen != nullptr ? json::value(topology::number(seen->version)) : json::value()}};
}

json::array sentinels_json(const FleetState& state) {
  json::array sentinels;
  for (const topology::Voter& voter : state.topology.voters) sentinels.push_back(sentinel_json(state, voter));
  return sentinels;
}

Schema sentinel_schema() {
  return object({{"id", text()},
                 {"address", text()},
                 {"host", text()},
                 {"zone", text().nullable()},
                 {"state", choice({"up", "down"})},
                 {"version", integer().nullable(), "The newest topology version that it has announced."}})
      .named("Sentinel");
}

json::object fleet_json(const FleetState& state) {
  return {{"version", number(state.topology.version)},
          {"fleet_id", state.topology.fleet.text},
          {"stale", state.stale_reason.has_value()},
          {"stale_reason", text_or_null(printable(state.stale_reason.value_or("")))},
          {"sentinels", sentinels_json(state)}};
}

Schema fleet_schema() {
  return object({{"version", integer(1)},
                 {"fleet_id", text()},
                 {"stale", boolean(), "The quorum is lost, and this is the last known topology."},
                 {"stale_reason", text().nullable()},
                 {"sentinels", array(sentinel_schema())}});
}

json::object verdict_json(const Checkup& checkup) {
  const bool ok = checkup.findings.empty() || checkup.findings.front().severity == topology::Severity::kInfo;
  return {{"status", ok ? "ok" : severity_name(checkup.findings.front().severity)}, {"summary", checkup.summary}};
}

Schema verdict_schema() { return object({{"status", choice({"ok", "warning", "critical"})}, {"summary", text()}}); }

json::object node_json(const topology::Group& group, const NodeReport& report) {
  const topology::Node& node = report.node;
  const NodeHistory* history = report.history;
  json::object shown(23);
  shown["id"] = node.id.text;
  shown["address"] = net::to_string(node.address);
  shown["host"] = printable(node.host());
  shown["zone"] = text_or_null(printable(node.zone()));
  shown["group"] = group.name;
  shown["role"] = report.is_primary ? "primary" : "replica";
  shown["state"] = to_string(report.state);
  shown["in_sync"] = report.in_sync;
  shown["priority"] = node.priority;
  shown["maintenance"] = node.maintenance;
  shown["promotion"] = {{"eligible", report.can_take_over()},
                        {"rank", or_null(report.rank)},
                        {"reason", report.objection ? json::value(describe(*report.objection)) : json::value()}};
  shown["announces"] = node.site && node.site->announces;
  shown["run_id"] = text_or_null(node.run.text);
  const auto figure = [&](std::string_view name, std::int64_t NodeStats::* field) {
    shown[name] = history != nullptr ? json::value((*history->latest).*field) : json::value();
  };
  figure("offset", &NodeStats::offset);
  figure("keys", &NodeStats::keys);
  figure("used_memory", &NodeStats::used_memory);
  figure("max_memory", &NodeStats::max_memory);
  figure("clients", &NodeStats::clients);
  figure("uptime_seconds", &NodeStats::uptime_seconds);
  shown["lag_bytes"] = history != nullptr && !report.is_primary ? or_null(history->lag_bytes) : json::value();
  shown["ops_per_second"] = or_null(report.ops_per_second());
  shown["seen_at"] = history != nullptr ? json::value(count_of(history->latest->at)) : json::value();
  return shown;
}

Schema node_schema() {
  const Schema figure = integer().nullable();
  const Schema promotion = object({{"eligible", boolean()},
                                   {"rank", integer(1).nullable(), "Its place among the eligible nodes. 1 goes first."},
                                   {"reason", text().nullable(), "Why it is not eligible."}})
                               .named("Promotion");
  return object({{"id", text()},
                 {"address", text()},
                 {"host", text(), "The host of its address, unless it has a host-name."},
                 {"zone", text().nullable(), "Its availability-zone."},
                 {"group", text()},
                 {"role", choice({"primary", "replica"})},
                 {"state", choice({"up", "syncing", "down", "unknown"})},
                 {"in_sync", boolean(), "Under sync: in the recorded set. Under async: following the primary."},
                 {"priority", integer(), "0 is never promoted; otherwise lower goes first."},
                 {"maintenance", boolean()},
                 {"promotion", promotion, "Whether a failover could promote it now."},
                 {"announces", boolean(), "It seeks out the sentinels by itself, so the fleet can place it."},
                 {"run_id", text().nullable(), "New at each start."},
                 {"offset", figure},
                 {"lag_bytes", figure},
                 {"keys", figure},
                 {"used_memory", figure},
                 {"max_memory", figure, "0 means no limit."},
                 {"ops_per_second", figure},
                 {"clients", figure},
                 {"uptime_seconds", figure},
                 {"seen_at", figure, "When the figures were read."}})
      .named("Node");
}

json::object group_json(const FleetState& state, const topology::Group& group) {
  const GroupReport report = report_group(state, group);
  json::object shown(16);
  shown["name"] = group.name;
  shown["id"] = topology::group_id(state.topology.fleet, group).text;
  shown["epoch"] = topology::number(group.epoch);
  shown["primary"] = net::to_string(group.primary_node().address);
  shown["primary_id"] = group.primary.node.text;
  shown["state"] = to_string(report.state);
  show_group_settings(state.topology, group, shown);
  shown["cluster"] = text_or_null(group.cluster);
  shown["switching_to"] = text_or_null(group.switchover ? group.switchover->target.node.text : "");
  show_sources(report, state.topology, shown);
  shown["backup"] = backup_policy_json(group.backup);
  shown["size"] = group.size();
  json::array& nodes = shown["nodes"].emplace_array();
  for (const NodeReport& node : report.nodes) nodes.push_back(node_json(group, node));
  return shown;
}

json::object whole_group_json(const FleetState& state, const topology::Group& group) {
  json::object shown = group_json(state, group);
  json::array& proxies = shown["proxies"].emplace_array();
  const GroupReport report = report_group(state, group);
  for (const NodeReport& node : report.nodes) {
    if (node.history == nullptr || node.state == NodeState::kDown) continue;
    for (const ProxyLink& proxy : node.history->latest->proxies) {
      proxies.push_back(json::object{{"name", printable(proxy.name)},
                                     {"address", printable(proxy.address)},
                                     {"node", net::to_string(node.node.address)},
                                     {"channels", proxy.channels}});
    }
  }
  return shown;
}

json::object topology_json(const FleetState& state) {
  json::object shown = fleet_json(state);
  json::array& groups = shown["groups"].emplace_array();
  for (const topology::Group& group : state.topology.groups) groups.push_back(group_json(state, group));
  json::array& clusters = shown["clusters"].emplace_array();
  for (const topology::Cluster& cluster : state.topology.clusters)
    clusters.push_back(cluster_json(state.topology, cluster));
  return shown;
}

Schema group_state_schema() { return choice({"healthy", "degraded", "down", "unknown"}); }

Schema group_schema() {
  const Schema summary = object({{"name", text()},
                                 {"id", text(), "Never the same for two groups, even of one name."},
                                 {"epoch", integer(1), "Rises with each change of primary."},
                                 {"primary", text(), "The primary's host:port."},
                                 {"primary_id", text()},
                                 {"state", group_state_schema()}});
  const Schema proxy = object({{"name", text(), "What it calls itself: its host's name, and where it listens."},
                               {"address", text(), "The host:port that its link comes from."},
                               {"node", text(), "The host:port of the node that it links to."},
                               {"channels", integer(), "The connections that it carries on that link."}})
                           .named("ProxyLink");
  return with_source_fields(with_shown_settings(summary))
      .with({{"cluster", text().nullable()},
             {"switching_to", text().nullable(), "The id of the node that a switchover under way will promote."},
             backup_policy_field(),
             {"size", integer(1), "Its number of nodes. One that is being replaced and its replacement count as one."},
             {"nodes", array(node_schema(), 1)},
             optional("proxies", array(proxy),
                      "The proxies that its nodes see. Only if the group was asked for by name.")})
      .named("Group");
}

void reply_group(const Context& context, Call& call, const std::string& name) {
  const Result<const topology::Group*, Problem> group = context.group(name);
  group ? call.reply(whole_group_json(context.state(), **group)) : call.fail(group.error());
}

std::string group_tag(const topology::Group& group) {
  std::string facts = fmt::format("{} {} {} {} {}", group.name, topology::number(group.epoch),
                                  spell_group_settings(group), group.cluster, group.source.has_value());
  if (group.backup) facts += to_text(backup_policy_json(group.backup));
  for (const topology::Node& node : group.nodes) {
    facts += fmt::format(" {} {} {}", node.id.text, node.priority, node.maintenance);
  }
  return sha256_hex(facts).substr(0, 16);
}

std::function<std::string(const Call&)> tag_by_group(const Context& context) {
  return [&context](const Call& call) {
    const topology::Group* group = context.fleet.topology().groups.find(call.parameter("name"));
    return group != nullptr ? group_tag(*group) : "";
  };
}

}  // namespace redoubt::clusterd
