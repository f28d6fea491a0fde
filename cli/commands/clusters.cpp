// Clusters and jobs.
#include "cli/commands/backup_policy.h"
#include "cli/commands/commands.h"
#include "cli/commands/group_settings.h"
#include "cli/commands/history_lists.h"
#include "cli/commands/node_settings.h"
#include "cli/commands/tables.h"
#include "cli/framework/session.h"
#include "common/base/text.h"

namespace redoubt::cli {

namespace {

const Option kCluster = required(text("cluster", "The cluster's name."));
const Option kShard = required(text("group", "The group's name."));
const Option kGroups = texts("groups", "The groups' names.");
const Option kShardCount = integer("--shards", "In place of groups: how many to make of spares.");
const Option kShardSize = integer("--size", "The nodes of each new group. The default is 3.");
const Option kShardSettings = texts("--set", "NAME=VALUE: a setting for every new node, as in cluster config.");
const Option kAddedShard = text("group", "An empty group. Without it, or with --size, a new one is made of spares.");
const Option kAddedSize = integer("--size", "The nodes of the new group. The default is as many as the first has.");
const Option kJob = required(text("job", "The job's id."));
const Option kSlots = required(text("--slots", "As 0-8191,9000."));
const Option kTargetShard = required(text("--to", "The group that gets them."));
const Option kBy = choice("--by", {"slots", "memory", "load"}, "What to even out. The default is slots.");
const Option kForceResharding = flag("--force", "Go ahead despite the readiness report, or a less durable target.");
const Option kBandwidth =
    integer("--max-bytes-per-second", "Limits the copying of keys, never clients' writes; 0 is no limit.");
const Option kParallel = integer("--max-parallel-moves", "How many pairs of groups may move slots at once.");

std::string cluster_path(const Session& session, std::string_view rest = "") {
  return path_to("/clusters", session.arguments.text("cluster"), rest);
}

std::string job_path(const Session& session, std::string_view rest = "") {
  return path_to("/jobs", session.arguments.text("job"), rest);
}

Outcome create_cluster(const Session& session) {
  if (session.arguments.has("groups") == session.arguments.has("--shards")) {
    return Failure(Exit::kUsage, "give either the groups' names, or --shards to have that many made of spares");
  }
  json::object body = session.fields(concatenated({{kGroups, kShardCount, kShardSize}, initial_setting_options()}));
  if (session.arguments.has("--set")) body["settings"] = TRY(read_settings(session.arguments.texts("--set")));
  body["name"] = session.arguments.text("cluster");
  TRY(add_backup_policy(session.arguments, body));
  return session.change({"POST", "/clusters", body}, Risk::kNone, print_cluster);
}

Outcome configure_cluster(const Session& session) {
  json::object body;
  TRY(add_backup_policy(session.arguments, body));
  if (body.empty()) return Failure(Exit::kUsage, "give --backup, --backup-every, --backup-keep or --backup-continuous");
  return session.change({"PATCH", cluster_path(session), body}, backup_policy_risk(session.arguments), print_cluster);
}

Outcome rebalance(const Session& session) {
  json::object body = session.fields({kBy, kForceResharding, kBandwidth, kParallel});
  json::object weights;
  for (const std::string& pair : session.arguments.texts("--weight")) {
    const std::size_t equals = pair.find('=');
    const std::optional<double> weight = parse_double(pair.substr(equals + 1));
    if (equals == std::string::npos || !weight) return Failure(Exit::kUsage, "a weight is written GROUP=NUMBER");
    weights[pair.substr(0, equals)] = *weight;
  }
  if (!weights.empty()) body["weights"] = weights;
  return session.change({"POST", cluster_path(session, "/rebalance"), body}, Risk::kDisruptive, print_job);
}

Outcome remove_group(const Session& session) {
  std::string path = path_to(cluster_path(session, "/groups"), session.arguments.text("group"));
  for (const auto& given : session.fields({kForceResharding, kBandwidth, kParallel}))
    path = with_query(path, given.key(), text_of(given.value()));
  return session.change({"DELETE", path}, Risk::kDisruptive, print_job);
}

Outcome delete_cluster(const Session& session) {
  const bool force = session.arguments.has("--force");
  session.say(fmt::format("The groups of cluster {} keep their keys, and stop redirecting.",
                          session.arguments.text("cluster")));
  TRY(session.confirm(force ? Risk::kDestructive : Risk::kDisruptive));
  return session.change({"DELETE", cluster_path(session, force ? "?force=true" : "")}, Risk::kNone,
                        [](const json::value&) { print_line("Deleted."); });
}

void print_readiness(const json::value& report) {
  print_line(report.at("ready").as_bool() ? "Nothing seen so far would break once slots spread."
                                          : "These would break once slots spread:");
  for (const json::value& database : report.at("other_databases").as_array()) {
    print_line(fmt::format("  {} keys in database {}", field(database, "keys"), field(database, "database")));
  }
  for (const json::value& command : report.at("cross_slot_commands").as_array()) {
    print_line(fmt::format("  {} cross-slot calls of {}, such as {} from {}", field(command, "count"),
                           field(command, "command"), field(command, "sample"), field(command, "client")));
  }
  if (report.at("hosts_without_slot_map").as_array().empty()) return;
  print_line("Hosts that never asked for the slot map: " + as_words(report.at("hosts_without_slot_map")));
}

Outcome readiness(const Session& session) {
  const json::value report =
      TRY(session.arguments.has("--reset") ? session.api.send({"POST", cluster_path(session, "/readiness/reset")})
                                           : session.api.get(cluster_path(session, "/readiness")));
  session.show(report, print_readiness);
  return report.at("ready").as_bool() ? Outcome() : Failure(Exit::kUnhealthy, "");
}

Outcome wait_for_job(const Session& session) {
  const json::value job = TRY(session.wait_for_job(TRY(session.api.get(job_path(session)))));
  session.show(job, print_job);
  return outcome_of_job(job);
}

auto steer_job(std::string_view method, std::string_view rest) {
  return with_session([=](const Session& session) -> Outcome {
    session.show(TRY(session.api.send({std::string(method), job_path(session, rest), session.fields({kBandwidth})})),
                 print_job);
    return {};
  });
}

void add_job_commands(Commands& commands) {
  commands.push_back({"job",
                      "Watch and steer switchovers, slot moves, repairs, drains, balances, backups and restores.",
                      {},
                      "redoubt job list"});
  commands.push_back(
      {"job list", "List the jobs under way, and then the finished ones, newest first.",
       history_options(choice("--kind",
                              {"switchover", "migration", "rebalance", "drain", "repair", "host_drain", "balance",
                               "backup", "restore"},
                              "Only those of this kind."),
                       "How many to show. The default is 100."),
       "redoubt job list --kind rebalance --since 30d", with_session([](const Session& session) {
         return show_history(
             session, "/jobs",
             {{"JOB", "id"}, {"STATE", "state"}, {"STARTED", "created_at", as_time}, {"WHAT", "summary"}},
             history_limit(session, 100));
       })});
  commands.push_back({"job show", "Show a job.", {kJob}, "redoubt job show ID", steer_job("GET", "")});
  commands.push_back({"job wait",
                      "Wait for a job to end, and fail unless it succeeds.",
                      {kJob},
                      "redoubt job wait ID",
                      with_session(wait_for_job)});
  commands.push_back({"job pause", "Pause a job.", {kJob}, "redoubt job pause ID", steer_job("POST", "/pause")});
  commands.push_back(
      {"job resume", "Resume a paused job.", {kJob}, "redoubt job resume ID", steer_job("POST", "/resume")});
  commands.push_back({"job cancel",
                      "Cancel a job. What it has finished stays done.",
                      {kJob},
                      "redoubt job cancel ID",
                      steer_job("POST", "/cancel")});
  commands.push_back({"job limit",
                      "Change a job's bandwidth limit.",
                      {kJob, required(kBandwidth)},
                      "redoubt job limit ID --max-bytes-per-second 10000000",
                      steer_job("PATCH", "")});
}

}  // namespace

void add_cluster_commands(Commands& commands) {
  commands.push_back(
      {"cluster", "Create clusters and move their slots.", {}, "redoubt cluster rebalance main --dry-run"});
  commands.push_back(
      {"cluster list", "List the clusters.", {}, "redoubt cluster list", with_session([](const Session& session) {
         return session.show_list("/clusters", {{"CLUSTER", "name"}, {"GROUPS", "groups", as_words}});
       })});
  commands.push_back(
      {"cluster show",
       "Show who owns which slots.",
       {kCluster},
       "redoubt cluster show main",
       with_session([](const Session& session) { return session.show_get(cluster_path(session), print_cluster); })});
  commands.push_back({"cluster create", "Make a cluster of spares, or of the groups named.",
                      concatenated({{kCluster, kGroups, kShardCount, kShardSize},
                                    initial_setting_options(),
                                    backup_policy_options(),
                                    {kShardSettings, kDryRun}}),
                      "redoubt cluster create main --shards 6", with_session(create_cluster)});
  commands.push_back({"cluster set", "Change how a cluster is backed up.",
                      concatenated({{kCluster}, backup_policy_options(), {kDryRun}}),
                      "redoubt cluster set main --backup-every 6h --backup-keep 30d", with_session(configure_cluster)});
  commands.push_back({"cluster config",
                      "Show the settings of a cluster's nodes, or change those that the cluster keeps for them.",
                      {kCluster, kSettings, kUnset, kForceSettings, kDryRun},
                      "redoubt cluster config main maxmemory=2gb",
                      with_session([](const Session& session) {
                        return configure_nodes(session, cluster_path(session, "/settings"));
                      })});
  commands.push_back({"cluster add",
                      "Add a shard, with no slots.",
                      {kCluster, kAddedShard, kAddedSize, kDryRun},
                      "redoubt cluster add main shard-3",
                      with_session([](const Session& session) {
                        return session.change(
                            {"POST", cluster_path(session, "/groups"), session.fields({kAddedShard, kAddedSize})},
                            Risk::kNone, print_cluster);
                      })});
  commands.push_back({"cluster remove",
                      "Move a group's slots to the others, and remove it.",
                      {kCluster, kShard, kForceResharding, kBandwidth, kParallel, kDryRun, kPlan, kNoWait},
                      "redoubt cluster remove main shard-3",
                      with_session(remove_group)});
  commands.push_back(
      {"cluster migrate",
       "Move slots to a group.",
       {kCluster, kSlots, kTargetShard, kForceResharding, kBandwidth, kParallel, kDryRun, kPlan, kNoWait},
       "redoubt cluster migrate main --slots 0-4095 --to shard-3",
       with_session([](const Session& session) {
         const json::object body = session.fields({kSlots, kTargetShard, kForceResharding, kBandwidth, kParallel});
         return session.change({"POST", cluster_path(session, "/migrations"), body}, Risk::kDisruptive, print_job);
       })});
  commands.push_back({"cluster rebalance",
                      "Even out the groups' slots, memory or load.",
                      {kCluster, kBy, texts("--weight", "GROUP=NUMBER. A group that is left out weighs 1."),
                       kForceResharding, kBandwidth, kParallel, kDryRun, kPlan, kNoWait},
                      "redoubt cluster rebalance main --by memory --weight shard-1=2",
                      with_session(rebalance)});
  commands.push_back({"cluster readiness",
                      "Report what would break once slots spread.",
                      {kCluster, flag("--reset", "First forget what has been seen.")},
                      "redoubt cluster readiness main",
                      with_session(readiness)});
  commands.push_back({"cluster delete",
                      "Turn a cluster back into plain groups.",
                      {kCluster, flag("--force", "Even if its slots have spread.")},
                      "redoubt cluster delete main",
                      with_session(delete_cluster)});
  add_job_commands(commands);
}

}  // namespace redoubt::cli
