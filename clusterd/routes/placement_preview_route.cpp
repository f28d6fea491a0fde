// Says which nodes a whole set of groups would have, and what draining hosts would then take. It changes nothing.
#include <map>
#include <set>

#include "clusterd/api/changes.h"
#include "clusterd/placement/fleet_order.h"
#include "clusterd/placement/mender.h"
#include "clusterd/routes/placement_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

json::array items_of(const Call& call, std::string_view name) {
  const json::value* items = call.fields().if_contains(name);
  return items != nullptr ? items->as_array() : json::array();
}

Result<std::vector<placement::WantedGroup>, Problem> read_wanted_groups(const Call& call) {
  std::vector<placement::WantedGroup> groups;
  std::set<std::string> names;
  for (const json::value& item : items_of(call, "groups")) {
    const json::object& given = item.as_object();
    placement::WantedGroup& group = groups.emplace_back(std::string(given.at("name").as_string()));
    if (!names.insert(group.name).second) return invalid("groups", fmt::format("{} is listed twice.", group.name));
    if (given.contains("size") && given.contains("nodes")) {
      return invalid("groups", fmt::format("Give {} either a size or nodes.", group.name));
    }
    if (given.contains("size")) group.size = given.at("size").to_number<std::size_t>();
    if (given.contains("max_memory")) group.memory_limit = given.at("max_memory").to_number<std::uint64_t>();
    if (given.contains("primary_zone")) group.primary_zone = given.at("primary_zone").as_string();
    if (!given.contains("nodes")) continue;
    for (const json::value& node : given.at("nodes").as_array()) {
      group.nodes.push_back(net::parse_address(std::string_view(node.as_string())).take());
    }
  }
  return groups;
}

// Of members and spares alike.
std::map<std::string, json::array> addresses_by_host(const FleetState& state) {
  std::map<std::string, json::array> hosts;
  for (const topology::Group& group : state.topology.groups) {
    for (const topology::Node& node : group.nodes) hosts[node.host()].emplace_back(net::to_string(node.address));
  }
  for (const placement::SpareReport& spare : placement::report_spares(state)) {
    hosts[spare.party.host].emplace_back(net::to_string(spare.party.address));
  }
  return hosts;
}

Outcome preview_placement(const Context& context, const CallPtr& call) {
  const std::vector<placement::WantedGroup> groups = TRY(read_wanted_groups(*call));
  const FleetState now = context.state();
  const placement::Layout present = context.mender.survey();
  topology::Topology marked = now.topology;
  std::vector<std::string> drained;
  for (const json::value& item : items_of(*call, "hosts")) {
    const auto mark = [&](std::string_view name) {
      const json::value* given = item.as_object().if_contains(name);
      return given != nullptr ? std::optional(given->as_bool()) : std::nullopt;
    };
    const topology::MarkHost change{std::string(item.at("name").as_string()), mark("drained"), mark("maintenance")};
    if (change.drained == true) {
      if (!now.topology.mark_of(change.host).drained && !present.find_host(change.host)) {
        return not_found(fmt::format("There is no host named '{}'.", printable(change.host)));
      }
      drained.push_back(change.host);
    }
    auto changed = topology::apply(marked, change, context.loop.wall());
    if (!changed) return to_problem(changed.error());
    marked = changed.take();
  }
  placement::Layout layout = context.mender.survey({marked, now.observations, now.histories, now.stale_reason});
  const Result<placement::FleetPlacement> placed = placement::place_fleet(layout, groups, drained);
  if (!placed) return conflict(printable(placed.error().message));

  json::array sized;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].size == 0) continue;
    json::array nodes;
    json::array reasons;
    for (const topology::Party& node : placed->groups[i].nodes) nodes.emplace_back(net::to_string(node.address));
    for (const std::string& reason : placed->groups[i].reasons) reasons.emplace_back(printable(reason));
    sized.push_back(json::object{{"name", groups[i].name}, {"nodes", nodes}, {"reasons", reasons}});
  }
  json::array drains;
  std::map<std::string, json::array> hosted = addresses_by_host(now);
  for (std::size_t i = 0; i < drained.size(); ++i) {
    json::object plan = placement_plan_json(placed->drains[i]);
    plan["host"] = printable(drained[i]);
    plan["nodes"] = hosted[drained[i]];
    drains.push_back(std::move(plan));
  }
  call->reply(json::object{{"groups", std::move(sized)}, {"drains", std::move(drains)}});
  return {};
}

}  // namespace

void add_placement_preview_route(RouteTable& routes, const Context& context) {
  using namespace schema;
  constexpr std::int64_t kMostItems = 10'000;
  const Schema group = object(
      {{"name", name()},
       optional("size", integer(1, topology::kMostNodes), "Of a new group, or the new size of one that exists."),
       optional("nodes", array(address(), 1, topology::kMostNodes), "In place of size. Others get none of these."),
       optional("max_memory", integer(), "The maxmemory that the group will give its nodes."),
       optional("primary_zone", text())});
  const Schema host = object({{"name", text()}, optional("drained", boolean()), optional("maintenance", boolean())});
  const Schema placed = object({{"name", text()},
                                {"nodes", array(text()), "All that it would have. A new group's primary is the first."},
                                {"reasons", array(text())}});
  const Schema drain = object({{"dry_run", boolean()},
                               {"host", text()},
                               {"nodes", array(text()), "The members and spares that it has now."},
                               {"steps", placement_steps_schema()},
                               {"unmet", array(text())}});
  routes.add({.method = "POST",
              .path = "/placement/preview",
              .id = "previewPlacement",
              .summary = "Choose the nodes for several groups and drains at once, and change nothing.",
              .body = object({optional("groups", array(group, 0, kMostItems)),
                              optional("hosts", array(host, 0, kMostItems), "The marks that they will have.")}),
              .reply = object({{"groups", array(placed), "Those that were given a size."}, {"drains", array(drain)}}),
              .only_asks = true,
              .handler = bind_handler(context, preview_placement)});
}

}  // namespace redoubt::clusterd
