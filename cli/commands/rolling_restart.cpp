#include "cli/commands/rolling_restart.h"

#include <algorithm>

#include "cli/commands/operators_command.h"
#include "common/net/address.h"

namespace redoubt::cli {

namespace {

struct Turn {
  std::string group;
  std::string address;
};

bool can_take_over(const json::value& node) {
  // The daemon of 0.1.0 gives no verdict. Without a successor it refuses the switchover, before the primary restarts.
  const json::value* promotion = node.as_object().if_contains("promotion");
  return promotion != nullptr ? promotion->at("eligible").as_bool() : node.at("role") == "replica";
}

Outcome plan_group(const Session& session, const std::string& name, std::vector<Turn>& turns) {
  const json::value group = TRY(session.api.get(path_to("/groups", name)));
  const json::array& nodes = group.at("nodes").as_array();
  if (!is_healthy(group)) return Failure(error("group {} is {}: see redoubt doctor", name, field(group, "state")));
  if (std::ranges::none_of(nodes, can_take_over))
    return Failure(error("group {} has no replica that could take over", name));
  for (const json::value& node : nodes) {
    if (node.at("role") == "replica") turns.push_back({name, field(node, "address")});
  }
  turns.push_back({name, field(group, "primary")});
  session.say(fmt::format("The {} nodes of group {} restart in turn, and {} last, after a switchover.", nodes.size(),
                          name, field(group, "primary")));
  if (group.at("durability") == "sync" && group.at("min_in_sync") == nodes.size()) {
    session.say("Writes stop during each restart, since min_in_sync asks for every node.");
  }
  return {};
}

Outcome restart_node(const Session& session, const Turn& turn) {
  const std::string in_sync = fmt::format("group {} to be in sync", turn.group);
  json::value group = TRY(session.wait_for_group(turn.group, in_sync, is_healthy));
  if (field(group, "primary") == turn.address) {
    session.say(fmt::format("Switching {} over from {}", turn.group, turn.address));
    TRY(session.complete({"POST", path_to("/groups", turn.group, "/switchover")}));
    group = TRY(session.wait_for_group(turn.group, in_sync, is_healthy));
  }
  const json::value* node = find_by(group.at("nodes"), "address", turn.address);
  if (node == nullptr) return Failure(error("{} has left group {}", turn.address, turn.group));
  const net::Address address = net::parse_address(turn.address).take();
  if (!restart_by_operator(session, turn.address,
                           {{"REDOUBT_GROUP", turn.group},
                            {"REDOUBT_NODE", turn.address},
                            {"REDOUBT_NODE_HOST", address.host},
                            {"REDOUBT_NODE_PORT", std::to_string(address.port)}})) {
    return Failure(error("the command failed for {}, so no other node was restarted", turn.address));
  }
  TRY(session.wait_for_group(turn.group, turn.address + " to restart and be in sync", [&](const json::value& now) {
    const json::value* again = find_by(now.at("nodes"), "address", turn.address);
    return again != nullptr && again->at("run_id") != node->at("run_id") && is_healthy(now);
  }));
  session.say(fmt::format("{} is back in sync", turn.address));
  return {};
}

}  // namespace

Outcome restart_groups(const Session& session) {
  std::vector<Turn> turns;
  for (const std::string& name : session.arguments.texts("groups")) TRY(plan_group(session, name, turns));
  json::array restarted;
  if (!session.arguments.has("--dry-run")) {
    TRY(session.confirm(Risk::kDisruptive));
    for (const Turn& turn : turns) {
      TRY(restart_node(session, turn));
      restarted.emplace_back(turn.address);
    }
  }
  session.show(json::object{{"restarted", restarted}}, [](const json::value&) {});
  return {};
}

}  // namespace redoubt::cli
