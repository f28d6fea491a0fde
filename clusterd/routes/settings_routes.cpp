// The node settings of a node, a group or a cluster.
#include <algorithm>
#include <map>
#include <optional>

#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/replies.h"
#include "clusterd/monitoring/settings_preview.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/settings_update.h"

namespace redoubt::clusterd {

namespace {

using Reply = Result<resp::Value>;
using Addresses = std::vector<net::Address>;

json::object to_object(const topology::NodeSettings& settings) {
  json::object object;
  for (const auto& [name, value] : settings) object[name] = printable(value);
  return object;
}

// Adds the settings of the first node that answers, and where the others differ.
void add_live_settings(json::object& shown, const Addresses& nodes, const std::vector<Reply>& replies) {
  std::optional<std::map<std::string, std::string>> first;
  json::object settings;
  json::array differences;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::string address = net::to_string(nodes[i]);
    if (!replies[i]) {
      shown["unreachable"].as_array().emplace_back(address);
      continue;
    }
    const std::map<std::string, std::string> values = read_settings(*replies[i]);
    if (!first) first = values;
    for (const auto& [name, value] : values) {
      if (first->contains(name) && first->at(name) == value) {
        settings[name] = value;
      } else if (!is_particular_to_a_node(name)) {
        differences.push_back(json::object{{"name", name}, {"node", address}, {"value", value}});
      }
    }
  }
  shown["settings"] = std::move(settings);
  shown["differences"] = std::move(differences);
}

void ask_settings(const Context& context, const Addresses& nodes, std::function<void(std::vector<Reply>)> done) {
  const auto ask = [&](std::size_t i, NodeLinks::OnReply each) {
    context.links.send(nodes[i], {"CONFIG", "GET", "*"}, std::move(each));
  };
  gather<Reply>(nodes.size(), ask, std::move(done));
}

json::object stored_settings(const topology::Topology& topology, const topology::Group& group, bool of_cluster) {
  const topology::Cluster* cluster = topology.clusters.find(group.cluster);
  const json::object shared = to_object(cluster != nullptr ? cluster->node_settings : topology::NodeSettings());
  json::object shown;
  shown["stored"] = of_cluster ? shared : to_object(group.node_settings);
  if (group.stock) shown["stored"] = nullptr;
  shown["inherited"] = of_cluster ? json::object() : shared;
  shown["unreachable"].emplace_array();
  return shown;
}

Outcome node_settings(const Context& context, const CallPtr& call) {
  const NodePlace place = TRY(context.node(call->parameter("id")));
  const Addresses nodes{place.node->address};
  json::object shown = stored_settings(context.fleet.topology(), *place.group, false);
  ask_settings(context, nodes, [call, nodes, shown](const std::vector<Reply>& replies) mutable {
    if (!replies[0]) {
      return call->fail(node_failure(fmt::format("{}: {}.", net::to_string(nodes[0]), replies[0].error().message)));
    }
    add_live_settings(shown, nodes, replies);
    call->reply(shown);
  });
  return {};
}

Outcome reply_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner) {
  const std::vector<const topology::Group*> groups = TRY(owner.groups_in(context.fleet.topology()));
  json::object shown = stored_settings(context.fleet.topology(), *groups.front(), !owner.cluster.empty());
  Addresses nodes;
  for (const topology::Group* group : groups) {
    const Addresses live = live_nodes(context.fleet, *group);
    nodes.insert(nodes.end(), live.begin(), live.end());
    for (const topology::Node& node : group->nodes) {
      if (std::ranges::count(live, node.address) > 0) continue;
      shown["unreachable"].as_array().emplace_back(net::to_string(node.address));
    }
  }
  ask_settings(context, nodes, [call, nodes, shown](const std::vector<Reply>& replies) mutable {
    add_live_settings(shown, nodes, replies);
    call->reply(shown);
  });
  return {};
}

Outcome change_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner) {
  return update_settings(context, call, owner,
                         [&context, call, owner] { call->settle(reply_settings(context, call, owner)); });
}

}  // namespace

void add_settings_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const Schema difference = object({{"name", text()}, {"node", text()}, {"value", text()}});
  const Schema settings =
      object({{"settings", map(text()), "Those of the first node that answers, primary first. Secrets are left out."},
              {"differences", array(difference), "Where another node differs from it."},
              {"stored", map(text()).nullable(), "Those that the group or cluster keeps. Null for stock servers."},
              {"inherited", map(text()), "Those that the group's cluster keeps, which `stored` outranks."},
              {"unreachable", array(text()), "Nodes that did not answer. They take what is stored when they return."}})
          .named("NodeSettings");
  const Schema change = object({{"settings", map(text().nullable()), "Values by directive name; null removes one."},
                                optional("force", boolean(), "Even if keys would be evicted or writes refused.")});
  const auto of_group = [&context](auto handler) {
    return [&context, handler](const CallPtr& call) { return handler(context, call, {call->parameter("name"), ""}); };
  };
  const auto of_cluster = [&context](auto handler) {
    return [&context, handler](const CallPtr& call) { return handler(context, call, {"", call->parameter("name")}); };
  };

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
              .handler = of_group(&reply_settings)});
  routes.add({.method = "PATCH",
              .path = "/groups/{name}/settings",
              .id = "changeGroupSettings",
              .summary = "Change the settings that a group keeps for its nodes.",
              .role = Role::kAdmin,
              .body = change,
              .reply = settings,
              .dry_run = effects(),
              .handler = of_group(&change_settings)});
  routes.add({.method = "GET",
              .path = "/clusters/{name}/settings",
              .id = "getClusterSettings",
              .summary = "Give the settings of a cluster's nodes.",
              .reply = settings,
              .handler = of_cluster(&reply_settings)});
  routes.add({.method = "PATCH",
              .path = "/clusters/{name}/settings",
              .id = "changeClusterSettings",
              .summary = "Change the settings that a cluster keeps for its nodes, in place of its groups' own values.",
              .role = Role::kAdmin,
              .body = change,
              .reply = settings,
              .dry_run = effects(),
              .handler = of_cluster(&change_settings)});
}

}  // namespace redoubt::clusterd
