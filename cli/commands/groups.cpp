// Groups and their nodes.
#include <algorithm>
#include <thread>

#include "cli/commands/backup_policy.h"
#include "cli/commands/commands.h"
#include "cli/commands/group_settings.h"
#include "cli/commands/node_settings.h"
#include "cli/commands/rolling_restart.h"
#include "cli/commands/sources.h"
#include "cli/commands/tables.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

const Option kGroup = required(text("group", "The group's name."));
const Option kNode = required(text("node", "The node's address or id."));
const Option kNodes = texts("nodes", "Each node's host:port. The first is the primary.");
const Option kSize = integer("--size", "In place of addresses: how many spares to choose.");
const Option kMaintenance = choice("--maintenance", {"on", "off"}, "Keeps it out of failovers.");
const Option kPriority = integer("--priority", "0 is never promoted; otherwise lower goes first.");
const Option kForce = flag("--force", "Adopt a replica that holds data, which it loses.");
const Option kSet = texts("--set", "NAME=VALUE: a setting for every node, as in group config.");
const Option kTo = text("--to", "The node to promote, by address or id.");
const Option kSampleSeconds = integer("--sample-seconds", "How long to watch commands. The default is 5.");
const Option kKeysPerSecond = integer("--keys-per-second", "The scan's pace. The default is 10000.");

std::string group_path(const Session& session, std::string_view rest = "") {
  return path_to("/groups", session.arguments.text("group"), rest);
}

std::string node_path(const Session& session, std::string_view rest = "") {
  return path_to("/nodes", session.arguments.text("node"), rest);
}

void print_node(const json::value& node) { print_table(json::array(1, node), node_columns()); }

Outcome create_group(const Session& session) {
  if (session.arguments.has("nodes") == session.arguments.has("--size")) {
    return Failure(Exit::kUsage, "give either the nodes' addresses, or --size to have that many spares chosen");
  }
  json::object body = session.fields(concatenated({{kNodes, kSize, kForce}, initial_setting_options()}));
  body["name"] = session.arguments.text("group");
  if (session.arguments.has("--set")) body["settings"] = TRY(read_settings(session.arguments.texts("--set")));
  TRY(add_backup_policy(session.arguments, body));
  if (names_a_source(session.arguments))
    body["source"] = TRY(read_source(session.arguments, session.arguments.text("group")));
  return session.change({"POST", "/groups", body}, body.contains("force") ? Risk::kDestructive : Risk::kNone,
                        print_group);
}

Outcome configure_group(const Session& session) {
  json::object body = session.fields(changed_setting_options());
  TRY(add_backup_policy(session.arguments, body));
  const json::value group = TRY(session.api.get(group_path(session)));
  const bool is_async = group.at("durability") == "async";
  const json::value* detection = group.as_object().if_contains("detection");  // An older daemon has none.
  const bool is_adaptive = detection != nullptr && *detection == "adaptive";
  // The effects of these two are easy to overlook, and are shown only for a change that has a risk.
  const bool ends_adaptive = is_adaptive && body.contains("down_after_ms") && !body.contains("detection");
  const bool gets_hasty = is_async && !is_adaptive && session.arguments.text("--detection") == "adaptive";
  Risk risk = body.contains("durability") || ends_adaptive || gets_hasty ? Risk::kDisruptive : Risk::kNone;
  if (!is_async && session.arguments.text("--durability") == "async") risk = Risk::kDestructive;
  return session.change({"PATCH", group_path(session), body}, std::max(risk, backup_policy_risk(session.arguments)),
                        print_group);
}

void print_keys(const json::value& scan) {
  print_table(
      scan.at("big_keys").as_array(),
      {{"SIZE", "bytes", as_bytes}, {"TYPE", "type"}, {"DB", "database"}, {"SLOT", "slot"}, {"BIG KEY", "key"}});
  print_line();
  print_table(scan.at("hot_keys").as_array(),
              {{"CPU (US)", "cpu_us"}, {"TRAFFIC", "network_bytes", as_bytes}, {"SLOT", "slot"}, {"HOT KEY", "key"}});
}

Outcome scan_keys(const Session& session) {
  const std::string path = group_path(session, "/key-scan");
  json::value scan = TRY(session.api.send({"POST", path, session.fields({kSampleSeconds, kKeysPerSecond})}));
  while (scan.at("state") == "running") {
    std::this_thread::sleep_for(Millis(250));
    scan = TRY(session.api.get(path));
  }
  session.show(scan, print_keys);
  return scan.at("state") == "succeeded" ? Outcome() : Failure(error("the scan failed: {}", field(scan, "error")));
}

Outcome add_node(const Session& session) {
  json::object body = session.fields({kPriority, kForce});
  if (session.arguments.has("address")) body["address"] = session.arguments.text("address");
  return session.change({"POST", group_path(session, "/nodes"), body},
                        body.contains("force") ? Risk::kDestructive : Risk::kNone, print_group);
}

Outcome remove_node(const Session& session) {
  const json::value node = TRY(session.api.get(node_path(session)));
  const std::string path = path_to(path_to("/groups", field(node, "group"), "/nodes"), field(node, "id"));
  if (!session.arguments.has("--force")) return session.change({"DELETE", path}, Risk::kDisruptive, print_group);
  return session.change({"DELETE", with_query(path, "force", "true")}, Risk::kDestructive, print_group);
}

void add_node_commands(Commands& commands) {
  commands.push_back({"node", "Inspect and change nodes.", {}, "redoubt node list"});
  commands.push_back(
      {"node list", "List every node.", {}, "redoubt node list", with_session([](const Session& session) {
         return session.show_list("/nodes", node_columns());
       })});
  commands.push_back(
      {"node show",
       "Show a node.",
       {kNode},
       "redoubt node show 10.0.0.2:6379",
       with_session([](const Session& session) { return session.show_get(node_path(session), print_node); })});
  commands.push_back(
      {"node add",
       "Add a replica to a group.",
       {kGroup, text("address", "The node's host:port. Without it, a spare is chosen."), kPriority, kForce, kDryRun},
       "redoubt node add orders 10.0.0.4:6379",
       with_session(add_node)});
  commands.push_back({"node remove",
                      "Remove a replica from its group.",
                      {kNode, flag("--force", "Even if it may be the last holder of the group's data."), kDryRun},
                      "redoubt node remove 10.0.0.4:6379",
                      with_session(remove_node)});
  commands.push_back({"node set",
                      "Set a node's priority or maintenance mode.",
                      {kNode, kPriority, kMaintenance, kDryRun},
                      "redoubt node set 10.0.0.3:6379 --maintenance on",
                      with_session([](const Session& session) {
                        return session.change({"PATCH", node_path(session), session.fields({kPriority, kMaintenance})},
                                              Risk::kNone, print_node);
                      })});
  commands.push_back({"node clients",
                      "List a node's clients.",
                      {kNode},
                      "redoubt node clients 10.0.0.1:6379",
                      with_session([](const Session& session) {
                        return session.show_list(node_path(session, "/clients"), {{"ID", "id"},
                                                                                  {"ADDRESS", "address"},
                                                                                  {"NAME", "name"},
                                                                                  {"USER", "user"},
                                                                                  {"IDLE (S)", "idle_seconds"},
                                                                                  {"MEMORY", "memory", as_bytes},
                                                                                  {"LAST COMMAND", "last_command"}});
                      })});
  commands.push_back({"node slowlog",
                      "List a node's slow commands.",
                      {kNode},
                      "redoubt node slowlog 10.0.0.1:6379",
                      with_session([](const Session& session) {
                        return session.show_list(node_path(session, "/slowlog"), {{"AT", "at", as_time},
                                                                                  {"TOOK (US)", "duration_us"},
                                                                                  {"CLIENT", "client_address"},
                                                                                  {"COMMAND", "command", as_words}});
                      })});
}

}  // namespace

void add_group_commands(Commands& commands) {
  commands.push_back({"group", "Create, inspect and change groups.", {}, "redoubt group show orders"});
  commands.push_back(
      {"group list", "List the groups.", {}, "redoubt group list", with_session([](const Session& session) {
         return session.show_list("/groups", group_columns());
       })});
  commands.push_back(
      {"group show",
       "Show a group and its nodes.",
       {kGroup},
       "redoubt group show orders",
       with_session([](const Session& session) { return session.show_get(group_path(session), print_group); })});
  commands.push_back({"group create", "Create a group of spares, or of the nodes named.",
                      concatenated({{kGroup, kNodes, kSize},
                                    initial_setting_options(),
                                    backup_policy_options(),
                                    {kForce, kDryRun, kSet},
                                    source_options()}),
                      "redoubt group create orders 10.0.0.1:6379 10.0.0.2:6379 10.0.0.3:6379",
                      with_session(create_group)});
  commands.push_back({"group set", "Change how a group fails over, answers reads and is backed up.",
                      concatenated({{kGroup}, changed_setting_options(), backup_policy_options(), {kDryRun}}),
                      "redoubt group set orders --reads leased", with_session(configure_group)});
  commands.push_back({"group config",
                      "Show the settings of a group's nodes, or change those that the group keeps for them.",
                      {kGroup, kSettings, kUnset, kForceSettings, kDryRun},
                      "redoubt group config orders maxmemory=2gb",
                      with_session([](const Session& session) {
                        return configure_nodes(session, group_path(session, "/settings"));
                      })});
  commands.push_back({"group switchover",
                      "Hand the primary's role to a replica, losing nothing.",
                      {kGroup, kTo, kDryRun, kNoWait},
                      "redoubt group switchover orders --to 10.0.0.2:6379",
                      with_session([](const Session& session) {
                        return session.change({"POST", group_path(session, "/switchover"), session.fields({kTo})},
                                              Risk::kDisruptive, print_job);
                      })});
  commands.push_back({"group promote",
                      "Make a node the primary by force, which may lose writes.",
                      {kGroup, required(kTo), kDryRun},
                      "redoubt group promote orders --to 10.0.0.2:6379",
                      with_session([](const Session& session) {
                        return session.change({"POST", group_path(session, "/promote"), session.fields({kTo})},
                                              Risk::kDestructive, print_group);
                      })});
  commands.push_back(
      {"group restart",
       "Restart the nodes one at a time, keeping the group in service.",
       {required(texts("groups", "The groups' names.")),
        text("--exec", "A shell command that restarts $REDOUBT_NODE. Without it, restart each when told."), kTimeout,
        kDryRun},
       "redoubt group restart orders --exec 'ssh \"$REDOUBT_NODE_HOST\" systemctl restart redoubt-server'",
       with_session(restart_groups)});
  commands.push_back({"group keys",
                      "Find a group's big and hot keys.",
                      {kGroup, kSampleSeconds, kKeysPerSecond},
                      "redoubt group keys orders --sample-seconds 10",
                      with_session(scan_keys)});
  commands.push_back({"group delete",
                      "Delete a group. Its nodes stop serving.",
                      {kGroup, flag("--force", "Even if fences of its source have yet to be lifted."), kDryRun},
                      "redoubt group delete orders --yes",
                      with_session([](const Session& session) {
                        const std::string path =
                            group_path(session) + (session.arguments.has("--force") ? "?force=true" : "");
                        return session.change({"DELETE", path}, Risk::kDestructive,
                                              [](const json::value&) { print_line("Deleted."); });
                      })});
  add_node_commands(commands);
  add_loss_commands(commands);
}

}  // namespace redoubt::cli
