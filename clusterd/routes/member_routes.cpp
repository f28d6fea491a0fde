// A group's nodes: who they are, and which one is the primary.
#include <algorithm>

#include "clusterd/jobs/runner.h"
#include "clusterd/placement/mender.h"
#include "clusterd/placement/new_groups.h"
#include "clusterd/placement/user_check.h"
#include "clusterd/routes/access_check.h"
#include "clusterd/routes/adoption.h"
#include "clusterd/routes/eviction_guards.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/views.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

Result<const topology::Node*, Problem> read_target(const topology::Group& group, const std::string& to) {
  const topology::Node* node = find_node(group, to);
  if (node == nullptr) return invalid("to", fmt::format("Group {} has no node {}.", group.name, to));
  return node;
}

void adopt_replica(const Context& context, const CallPtr& call, const Newcomer& newcomer, std::string effect,
                   const placement::Mender::Claim& claim = {}) {
  const std::string name = call->parameter("name");
  const auto change = [call, name, claim](std::vector<topology::Node> nodes) {
    nodes[0].priority = static_cast<int>(call->integer("priority").value_or(nodes[0].priority));
    return topology::AddNode{name, nodes[0]};
  };
  topology::NodeSettings assumed;
  if (const json::value* given = call->fields().if_contains("assumed_settings")) {
    for (const auto& each : given->as_object())
      assumed.push_back({to_lower(each.key()), std::string(each.value().as_string())});
  }
  adopt(context, call,
        {.newcomers = {newcomer},
         .group = name,
         .settings = std::move(assumed),
         .effect = std::move(effect),
         .change = change,
         .then = [&context, call, name] { reply_group(context, *call, name); }});
}

Outcome add_spare(const Context& context, const CallPtr& call, const topology::Group& group) {
  if (call->boolean("force") == true)
    return invalid("force", "force goes with address: only an empty spare is placed.");
  if (group.stock) return conflict(fmt::format("Group {} is made of stock servers.", group.name));
  placement::Layout layout = context.mender.survey();
  const Result<placement::Placed> placed = placement::place_node(layout, *layout.find_group(group.name));
  if (!placed) return conflict(printable(placed.error().message));
  const net::Address address = placed->nodes.front().address;
  const placement::Mender::Claim claim = call->dry_run() ? nullptr : context.mender.claim(placed->nodes);
  placement::compare_users(
      context.links, {placement::users_of(group), placement::users_of(address)},
      [&context, call, address, claim, effect = printable(placed->reasons.front())](const Outcome& safe) {
        safe ? adopt_replica(context, call, {address, "", true}, effect, claim) : call->fail(safe.error());
      });
  return {};
}

Outcome add_node(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  if (call->fields().contains("assumed_settings") && (!call->dry_run() || call->actor().role < Role::kAdmin)) {
    return invalid("assumed_settings", "assumed_settings is only for a dry run by an admin.");
  }
  if (!call->text("address")) return add_spare(context, call, group);
  const net::Address address = net::parse_address(*call->text("address")).take();
  adopt_replica(
      context, call, {address, "address", true},
      fmt::format("{} becomes a replica in group {}, and takes a full copy.", net::to_string(address), group.name));
  return {};
}

Outcome remove_node(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  const topology::Node* node = find_node(group, call->parameter("id"));
  if (node == nullptr) return not_found(fmt::format("Group {} has no node {}.", group.name, call->parameter("id")));
  std::vector<std::string> effects{
      fmt::format("{} leaves group {}, and stops serving clients.", net::to_string(node->address), group.name)};
  if (node->site && node->site->announces) {
    effects.emplace_back(
        "It becomes a spare, and its copy of the data is then discarded. Stop it first to keep its files.");
  }
  const auto other_candidate = [&](const NodeReport& each) { return each.can_take_over() && each.node.id != node->id; };
  if (std::ranges::none_of(report_group(context.state(), group).nodes, other_candidate)) {
    effects.emplace_back("No replica is left that could take over from the primary.");
  }
  topology::Group rest = group;
  std::erase_if(rest.nodes, [&](const topology::Node& each) { return each.id == node->id; });
  if (group.is_sync() && rest.min_in_sync() != group.min_in_sync()) {
    effects.push_back(fmt::format("min_in_sync falls from {} to {}, the default for a group of {}.",
                                  group.min_in_sync(), rest.min_in_sync(), rest.size()));
  }
  return context.change(call, topology::RemoveNode{group.name, node->id, call->boolean("force").value_or(false)},
                        effects, [&context, call] { reply_group(context, *call, call->parameter("name")); });
}

// For a dry run only: in a real switchover the sentinel chooses, from fresher figures.
Result<const topology::Node*, Problem> likely_successor(const GroupReport& report) {
  const topology::Successor best = report.successors(topology::Occasion::kSwitchover).front();
  if (!best.is_eligible()) return conflict(fmt::format("No replica of group {} can take over.", report.group.name));
  return best.node;
}

Outcome switch_over(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  topology::BeginSwitchover change{.group = group.name, .job = context.jobs.new_id()};
  if (const auto timeout = call->integer("timeout_ms")) change.timeout = Millis(*timeout);
  std::string successor = "The best replica";
  if (const std::optional<std::string> to = call->text("to")) {
    const topology::Node* node = TRY(read_target(group, *to));
    change.to = node->id;
    successor = net::to_string(node->address);
  } else if (call->dry_run()) {
    change.to = TRY(likely_successor(report_group(context.state(), group)))->id;
  }
  const std::vector<std::string> effects{
      fmt::format("{} becomes the primary of group {}, in place of {}.", successor, group.name,
                  net::to_string(group.primary_node().address)),
      "Commands pause until it has caught up, and the old primary's clients must reconnect.",
      "No acknowledged write is lost."};
  return context.change(call, change, effects, [&context, call, job = change.job] { context.reply_job(*call, job); });
}

void reply_once_promoted(const Context& context, const CallPtr& call) {
  constexpr Seconds kPatience{3};
  const auto serves = [&context, call] {
    const topology::Group* group = context.fleet.topology().groups.find(call->parameter("name"));
    return group == nullptr || report_group(context.state(), *group).primary().state == NodeState::kUp;
  };
  context.fleet.await(serves, kPatience,
                      [&context, call](bool) { reply_group(context, *call, call->parameter("name")); });
}

Outcome promote_recorded_run(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  const topology::Node& node = *TRY(read_target(group, *call->text("to")));
  const std::string address = net::to_string(node.address);
  const control::ObservedNode* seen = context.fleet.observed(node.id);
  // A primary that has restarted counts as down though it answers.
  const bool is_down = report_group(context.state(), group).of(node.id).state == NodeState::kDown;
  if (is_down && (node.id != group.primary.node || !seen->reachable)) {
    return Problem{409, fmt::format("{} is down.", address), "to"};
  }
  topology::Promote change{.group = group.name,
                           .epoch = group.epoch,
                           .candidate = node.member(),
                           .basis = topology::Promote::Basis::kForced,
                           .revision = group.revision};
  change.explanation.candidates.push_back(
      {.node = node.id,
       .address = node.address,
       .position = seen != nullptr && seen->status ? std::optional(seen->status->position) : std::nullopt,
       .priority = node.priority,
       .chosen = true,
       .reason = fmt::format("chosen by {}", call->actor().name)});
  return context.change(call, change,
                        {fmt::format("{} becomes the primary of group {} at once.", address, group.name),
                         "Any write that it has not received is lost, acknowledged or not.",
                         "The other nodes take a copy of its data. One that holds more sets its own aside first."},
                        [&context, call] { reply_once_promoted(context, call); });
}

// The operator may have started the node a moment ago, and its earlier run would be promoted in vain.
Outcome force_promotion(const Context& context, const CallPtr& call) {
  constexpr Seconds kTimeToRecord{3};
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  const topology::Node& node = *TRY(read_target(group, *call->text("to")));
  context.links.probe(
      node.address, [&context, call, id = node.id, kTimeToRecord](const Result<control::NodeStatus>& status) {
        const auto is_recorded = [&context, id, status] {
          const topology::Group* now = context.fleet.topology().group_of(id);
          return !status || status->node != id || now == nullptr || now->find(id)->run == status->run;
        };
        context.fleet.await(is_recorded, kTimeToRecord,
                            [&context, call](bool) { call->settle(promote_recorded_run(context, call)); });
      });
  return {};
}

Outcome list_nodes(const Context& context, const CallPtr& call) {
  std::vector<NodePlace> places;
  std::vector<std::string> addresses;
  for (const topology::Group& group : context.fleet.topology().groups) {
    for (const topology::Node& node : group.nodes) {
      places.push_back({&group, &node});
      addresses.push_back(net::to_string(node.address));
    }
  }
  call->reply(call->page(addresses, PageOrder::kByName, [&](std::size_t index) {
    const auto [group, node] = places[index];
    return node_json(*group, report_group(context.state(), *group).of(node->id));
  }));
  return {};
}

Outcome get_node(const Context& context, const CallPtr& call) {
  const NodePlace place = TRY(context.node(call->parameter("id")));
  call->reply(node_json(*place.group, report_group(context.state(), *place.group).of(place.node->id)));
  return {};
}

Outcome configure_node(const Context& context, const CallPtr& call) {
  const NodePlace place = TRY(context.node(call->parameter("id")));
  topology::ConfigureNode change{place.group->name, place.node->id, {}, call->boolean("maintenance")};
  if (const auto priority = call->integer("priority")) change.priority = static_cast<int>(*priority);
  topology::Node changed = *place.node;
  changed.priority = change.priority.value_or(changed.priority);
  changed.maintenance = change.maintenance.value_or(changed.maintenance);
  const bool promotable = !topology::objection_by_settings(changed);
  return context.change(
      call, change,
      {fmt::format("{} {} be promoted.", net::to_string(place.node->address), promotable ? "may" : "will not")},
      [&context, call] { call->settle(get_node(context, call)); });
}

}  // namespace

void add_member_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const auto add = checking_access(context.fleet, context.links, Joining::kNode, bind_handler(context, add_node));
  const auto tag = tag_by_group(context);
  const auto node_tag = [&context](const Call& call) {
    const Result<NodePlace, Problem> place = context.node(call.parameter("id"));
    return place ? group_tag(*place->group) : "";
  };
  const Field priority =
      optional("priority", integer(0, 1'000'000), "0 is never promoted; otherwise lower goes first.");

  routes.add({.method = "POST",
              .path = "/groups/{name}/nodes",
              .id = "addNode",
              .summary = "Add a replica.",
              .role = Role::kOperator,
              .body = object({optional("address", address(), "Without it, a spare is chosen."), priority,
                              optional("assumed_settings", map(text()),
                                       "For a dry run: judge the node as if the group had these node settings."),
                              optional("force", boolean(), "Adopt it even if it holds data, which it loses.")}),
              .status = 201,
              .reply = group_schema(),
              .dry_run = effects(),
              .tag = tag,
              .handler = add});
  routes.add({.method = "DELETE",
              .path = "/groups/{name}/nodes/{id}",
              .id = "removeNode",
              .summary = "Remove a replica, given by id or address.",
              .role = Role::kOperator,
              .query = {optional("force", boolean(), "Even if it may be the last holder of the group's data.")},
              .reply = group_schema(),
              .dry_run = effects(),
              .tag = tag,
              .handler = bind_handler(context, remove_node)});
  routes.add(
      {.method = "POST",
       .path = "/groups/{name}/switchover",
       .id = "switchOver",
       .summary = "Hand the primary's role to a replica, losing nothing.",
       .role = Role::kOperator,
       .body = object({optional("to", text(), "A node's id or address. By default the best replica."),
                       optional("timeout_ms", integer(1, 3'600'000), "The longest pause. The default is 5000.")}),
       .status = 202,
       .reply = job_schema(),
       .dry_run = effects(),
       .tag = tag,
       .handler = guard_switchover(context, switch_over)});
  routes.add({.method = "POST",
              .path = "/groups/{name}/promote",
              .id = "forcePromotion",
              .summary = "Make a node the primary by force, which may lose writes.",
              .role = Role::kAdmin,
              .body = object({{"to", text(), "A node's id or address."}}),
              .reply = group_schema(),
              .dry_run = effects(),
              .tag = tag,
              .handler = bind_handler(context, force_promotion)});
  routes.add({.method = "GET",
              .path = "/nodes",
              .id = "listNodes",
              .summary = "List the nodes of every group.",
              .reply = page(node_schema()),
              .paged = true,
              .handler = bind_handler(context, list_nodes)});
  routes.add({.method = "GET",
              .path = "/nodes/{id}",
              .id = "getNode",
              .summary = "Describe a node, given by id or address.",
              .reply = node_schema(),
              .tag = node_tag,
              .handler = bind_handler(context, get_node)});
  routes.add({.method = "PATCH",
              .path = "/nodes/{id}",
              .id = "configureNode",
              .summary = "Set a node's priority or maintenance mode.",
              .role = Role::kOperator,
              .body = object({priority, optional("maintenance", boolean(), "Not promoted, nor offered to clients.")}),
              .reply = node_schema(),
              .dry_run = effects(),
              .tag = node_tag,
              .handler = bind_handler(context, configure_node)});
}

}  // namespace redoubt::clusterd
