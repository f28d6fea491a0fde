// The fleet's machines: what runs on each, and the marks that an operator gives them.
#include <algorithm>

#include "clusterd/routes/host_views.h"
#include "clusterd/routes/natural_order.h"
#include "clusterd/routes/routes.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kMostMembersListed = 64;

bool mentions(const std::string& name, const HostReport& host, const std::string& search) {
  const auto has = [&](std::string_view text) { return to_lower(text).find(search) != std::string::npos; };
  const auto in_node = [&](const HostedNode& node) { return has(node.group) || has(net::to_string(node.address)); };
  return search.empty() || has(name) || has(host.zone) || std::ranges::any_of(host.nodes, in_node);
}

std::string sort_key(std::string_view order, const std::string& name, const HostReport& host) {
  if (order == "name") return name;
  if (order == "zone") return natural_key(host.zone) + ' ' + natural_key(name);
  const bool is_up = host.state() == HostState::kUp;
  return (host.state() == HostState::kDown ? '0' : is_up ? '2' : '1') + natural_key(name);
}

void reply_hosts(Call& call, const HostMap& map) {
  const std::optional<std::string> zone = call.text("zone");
  const std::optional<std::string> state = call.text("state");
  const std::string search = to_lower(trim(call.text("search").value_or("")));
  const std::string order = call.text("order").value_or("name");
  std::vector<const std::string*> names;
  std::vector<std::string> keys;
  for (const auto& [name, host] : map.hosts) {
    if ((zone && *zone != host.zone) || (state && *state != to_string(host.state()))) continue;
    if (!mentions(name, host, search)) continue;
    names.push_back(&name);
    keys.push_back(sort_key(order, name, host));
  }
  json::object page = call.page(keys, PageOrder::kByName, [&](std::size_t index) {
    return host_json(*names[index], map.hosts.at(*names[index]), kMostMembersListed);
  });
  page["total"] = names.size();
  call.reply(std::move(page));
}

Outcome list_hosts(const Context& context, const CallPtr& call) {
  context.checkups.read([call](const Checkup& checkup) { reply_hosts(*call, checkup.map); });
  return {};
}

Outcome get_host(const Context& context, const CallPtr& call) {
  context.checkups.read([call](const Checkup& checkup) {
    const auto host = checkup.map.hosts.find(call->parameter("name"));
    if (host == checkup.map.hosts.end()) return call->fail(no_such_host(call->parameter("name")));
    call->reply(host_json(host->first, host->second, host->second.members));
  });
  return {};
}

std::vector<std::string> effects_of_marks(const topology::MarkHost& change, const topology::HostMark& before) {
  const std::string name = printable(change.host);
  std::vector<std::string> effects;
  if (change.maintenance && !before.maintenance && *change.maintenance) {
    effects.push_back(fmt::format("What is down on host {} is expected back, and is not replaced.", name));
    effects.emplace_back("It is given nothing new. Its nodes go on serving, and are failed over as usual.");
  } else if (change.maintenance && before.maintenance && !*change.maintenance) {
    effects.push_back(fmt::format("What stays down on host {} is replaced again.", name));
  }
  if (change.drained && before.drained) {
    effects.push_back(fmt::format("The spares of host {} may be placed again. Nothing moves back by itself.", name));
  }
  if (effects.empty()) effects.emplace_back("Nothing changes.");
  return effects;
}

Outcome configure_host(const Context& context, const CallPtr& call) {
  const HostMap map = map_hosts(context.state());
  const topology::MarkHost change{call->parameter("name"), call->boolean("drained"), call->boolean("maintenance")};
  const auto host = map.hosts.find(change.host);
  if (host == map.hosts.end()) return no_such_host(change.host);
  if (change.drained.value_or(false))
    return invalid("drained", "drained can only be set to false. To drain a host, use POST /hosts/{name}/drain.");
  const auto reply = [call](const Checkup& checkup) {
    const std::string& name = call->parameter("name");
    const auto marked = checkup.map.hosts.find(name);
    // A host on which nothing is left goes with its last mark.
    if (marked == checkup.map.hosts.end()) return call->reply(host_json(name, {}, 0));
    call->reply(host_json(name, marked->second, marked->second.members));
  };
  return context.change(call, change, effects_of_marks(change, host->second.mark),
                        [&context, reply] { context.checkups.read(reply); });
}

Outcome reply_resilience(Call& call, const HostMap& map, bool stale) {
  const std::optional<std::string> host = call.text("host");
  const std::optional<std::string> zone = call.text("zone");
  const std::optional<std::string> scope = call.text("scope");
  if (host && !map.hosts.contains(*host)) return no_such_host(*host);
  if (zone && !map.zones.contains(*zone)) return not_found(fmt::format("There is no zone '{}'.", printable(*zone)));
  const auto most = static_cast<std::size_t>(call.integer("limit").value_or(schema::kLargest));
  const bool all = !host && !zone;
  json::array hosts;
  json::array zones;
  for (const auto& [name, each] : map.hosts) {
    if (scope != "zones" && (all || name == host)) hosts.push_back(host_impact_json(name, each, most));
  }
  for (const auto& [name, each] : map.zones) {
    if (scope != "hosts" && (all || name == zone)) zones.push_back(zone_impact_json(name, each, most));
  }
  call.reply(json::object{{"stale", stale}, {"zones", std::move(zones)}, {"hosts", std::move(hosts)}});
  return {};
}

Outcome get_resilience(const Context& context, const CallPtr& call) {
  context.checkups.read([&context, call](const Checkup& checkup) {
    call->settle(reply_resilience(*call, checkup.map, context.fleet.stale()));
  });
  return {};
}

}  // namespace

void add_host_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add(
      {.method = "GET",
       .path = "/hosts",
       .id = "listHosts",
       .summary = "List the hosts, each with at most 64 of its nodes and 64 of its spares.",
       .query = {{"search", text(), "Only hosts with this text in their name or zone, or a node's address or group."},
                 {"zone", text(), "Only the hosts of this zone; if empty, those in none."},
                 {"state", host_state_schema(), "Only hosts in this state."},
                 {"order", choice({"name", "zone", "worst"}),
                  "By name unless given. With worst, hosts that are down come first."}},
       .reply = page(host_schema()).with({{"total", integer(), "How many hosts match, on all pages."}}),
       .paged = true,
       .handler = bind_handler(context, list_hosts)});
  routes.add({.method = "GET",
              .path = "/hosts/{name}",
              .id = "getHost",
              .summary = "Describe a host, with all that runs on it.",
              .reply = host_schema(),
              .handler = bind_handler(context, get_host)});
  routes.add({.method = "PATCH",
              .path = "/hosts/{name}",
              .id = "configureHost",
              .summary = "Begin or end a host's maintenance, or undo its drain.",
              .role = Role::kOperator,
              .body = object({optional("maintenance", boolean(), "What is down there is not replaced."),
                              optional("drained", boolean(), "Only false, which lets its spares be placed again.")}),
              .reply = host_schema(),
              .dry_run = effects(),
              .handler = bind_handler(context, configure_host)});
  routes.add({.method = "GET",
              .path = "/resilience",
              .id = "getResilience",
              .summary = "Say what the loss of each host and zone would do now.",
              .query = {{"host", text(), "Only this host."},
                        {"zone", text(), "Only this zone."},
                        {"scope", choice({"hosts", "zones"}), "Only the hosts, or only the zones."},
                        {"limit", integer(), "The most groups to name for each: all unless given."}},
              .reply = resilience_schema(),
              .handler = bind_handler(context, get_resilience)});
}

}  // namespace redoubt::clusterd
