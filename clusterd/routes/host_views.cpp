#include "clusterd/routes/host_views.h"

#include <algorithm>
#include <ranges>

namespace redoubt::clusterd {

namespace {

std::string_view up_or_down(bool is_up) { return is_up ? "up" : "down"; }

json::array hosted_nodes_json(const HostReport& host, std::size_t most) {
  std::vector<const HostedNode*> nodes;
  for (const HostedNode& node : host.nodes) nodes.push_back(&node);
  const auto end = nodes.begin() + static_cast<std::ptrdiff_t>(std::min(most, nodes.size()));
  std::ranges::partial_sort(nodes, end, {}, [](const HostedNode* node) {
    return std::tuple(node->state == NodeState::kUp && node->in_sync, !node->is_primary, node);
  });
  json::array shown;
  for (const HostedNode* node : std::ranges::subrange(nodes.begin(), end)) {
    shown.push_back(json::object{{"id", node->id.text},
                                 {"address", net::to_string(node->address)},
                                 {"group", node->group},
                                 {"role", node->is_primary ? "primary" : "replica"},
                                 {"state", to_string(node->state)},
                                 {"in_sync", node->in_sync},
                                 {"run_id", text_or_null(node->run.text)}});
  }
  return shown;
}

json::object impact_json(const Impact& impact) {
  return {{"safe", impact.is_safe()},
          {"summary", describe(impact)},
          {"quorum_holds", impact.votes.has_majority()},
          {"sentinels_left", impact.votes.left},
          {"fail_over", impact.failovers()},
          {"stop_writes", impact.stoppages()},
          {"lose_data", impact.data_losses()}};
}

Schema impact_schema() {
  using namespace schema;
  return object({{"safe", boolean(), "The quorum would hold, and no group would stop taking writes or lose data."},
                 {"summary", text()},
                 {"quorum_holds", boolean(), "A majority of the voters would be left."},
                 {"sentinels_left", integer(), "The voters that are up, and are elsewhere."},
                 {"fail_over", integer(), "How many groups would. One may count here and in the next too."},
                 {"stop_writes", integer(), "How many groups would take no writes afterwards."},
                 {"lose_data", integer(), "How many of those would have no live node left with all their data."}});
}

json::object domain_json(const std::string& name, const FailureDomain& domain, std::size_t most) {
  json::object shown{{"name", printable(name)}, {"state", to_string(domain.state())}};
  for (const auto& [key, value] : impact_json(domain.impact)) shown[key] = value;
  json::array& groups = shown["groups"].emplace_array();
  for (const GroupImpact& each : domain.impact.groups) {
    if (groups.size() >= most) break;
    groups.push_back(json::object{{"name", each.group},
                                  {"fails_over", each.fails_over},
                                  {"stops_writes", each.stoppage.has_value()},
                                  {"loses_data", each.loses_data},
                                  {"may_lose_writes", each.may_lose_writes},
                                  {"reason", describe(each)}});
  }
  return shown;
}

}  // namespace

json::object host_json(const std::string& name, const HostReport& host, std::size_t most) {
  json::array spares;
  for (const HostedSpare& spare : host.spares) {
    if (spares.size() >= most) break;
    spares.push_back(json::object{
        {"id", spare.id.text}, {"address", net::to_string(spare.address)}, {"state", up_or_down(spare.is_up)}});
  }
  json::array sentinels;
  for (const HostedSentinel& sentinel : host.sentinels) {
    sentinels.push_back(json::object{{"id", sentinel.id.text},
                                     {"address", net::to_string(sentinel.address)},
                                     {"state", up_or_down(sentinel.is_up)},
                                     {"votes", sentinel.votes}});
  }
  return {{"name", printable(name)},
          {"zone", text_or_null(printable(host.zone))},
          {"state", to_string(host.state())},
          {"drained", host.mark.drained},
          {"maintenance", host.mark.maintenance},
          {"memory", host.memory > 0 ? json::value(host.memory) : json::value()},
          {"promised_memory", host.promised},
          {"used_memory", host.used},
          {"node_count", host.nodes.size()},
          {"primary_count", host.primaries()},
          {"spare_count", host.spares.size()},
          {"nodes", hosted_nodes_json(host, most)},
          {"spares", std::move(spares)},
          {"sentinels", std::move(sentinels)},
          {"if_lost", impact_json(host.impact)}};
}

json::object host_impact_json(const std::string& name, const HostReport& host, std::size_t most) {
  json::object shown = domain_json(name, host, most);
  shown["zone"] = text_or_null(printable(host.zone));
  return shown;
}

json::object zone_impact_json(const std::string& name, const ZoneReport& zone, std::size_t most) {
  json::object shown = domain_json(name, zone, most);
  shown["host_count"] = zone.hosts.size();
  return shown;
}

Schema host_state_schema() { return schema::choice({"up", "degraded", "down"}); }

Schema host_schema() {
  using namespace schema;
  const Schema member = object({{"id", text()}, {"address", text()}});
  const Schema node = member.with({{"group", text()},
                                   {"role", choice({"primary", "replica"})},
                                   {"state", choice({"up", "syncing", "down", "unknown"})},
                                   {"in_sync", boolean()},
                                   {"run_id", text().nullable()}});
  const Schema spare = member.with({{"state", choice({"up", "down"})}});
  const Schema sentinel = spare.with({{"votes", boolean(), "It is one of the voters."}});
  return object({{"name", text()},
                 {"zone", text().nullable(), "Null if what runs there names none, or several."},
                 {"state", host_state_schema(), "Down if nothing on it answers, and degraded if only some of it does."},
                 {"drained", boolean(), "Nothing is placed on it."},
                 {"maintenance", boolean(), "What is down there is not replaced, and it is given nothing new."},
                 {"memory", integer().nullable(), "The machine's, in bytes."},
                 {"promised_memory", integer(),
                  "To its nodes in groups: each one's maxmemory, or its data if that is more."},
                 {"used_memory", integer(), "By those of them that are up."},
                 {"node_count", integer(), "Of nodes that are in groups."},
                 {"primary_count", integer()},
                 {"spare_count", integer()},
                 {"nodes", array(node.named("HostedNode")), "Those that are down or behind first, then primaries."},
                 {"spares", array(spare.named("HostedSpare"))},
                 {"sentinels", array(sentinel.named("HostedSentinel"))},
                 {"if_lost", impact_schema().named("Impact"), "What its loss would do now."}})
      .named("Host");
}

Schema resilience_schema() {
  using namespace schema;
  const Schema group = object({{"name", text()},
                               {"fails_over", boolean()},
                               {"stops_writes", boolean()},
                               {"loses_data", boolean(), "No live node would be left with all its data."},
                               {"may_lose_writes", boolean(), "The latest, since it is async and would fail over."},
                               {"reason", text()}});
  const Schema domain = impact_schema().with(
      {{"name", text()},
       {"state", host_state_schema()},
       {"groups", array(group.named("GroupImpact")), "Those that would fail over or come to harm, worst first."}});
  return object({{"stale", boolean(), "The quorum is lost, and this follows from the last known state."},
                 {"zones", array(domain.with({{"host_count", integer(1)}}).named("ZoneImpact"))},
                 {"hosts", array(domain.with({{"zone", text().nullable()}}).named("HostImpact"))}})
      .named("Resilience");
}

Problem no_such_host(std::string_view name) {
  return not_found(fmt::format("There is no host named '{}'.", printable(name)));
}

}  // namespace redoubt::clusterd
