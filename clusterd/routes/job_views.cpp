#include "clusterd/routes/job_views.h"

#include <cmath>

#include "clusterd/jobs/runner.h"
#include "clusterd/jobs/survey.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/placement_views.h"
#include "common/topology/backup_changes.h"
#include "common/topology/job_lifecycle.h"
#include "common/topology/source_changes.h"

namespace redoubt::clusterd {
namespace {

using topology::Job;
using topology::JobKind;

json::object move_json(const SlotSet& slots, const std::string& from, const std::string& to) {
  return {{"slots", to_string(slots)}, {"from", from}, {"to", to}};
}

std::string summary_of(const Job& job, std::uint64_t slots) {
  if (job.is_placement()) return printable(topology::placement_summary(job));
  if (job.is_backup_work()) return printable(topology::backup_job_summary(job));
  if (job.kind == JobKind::kSwitchover) return fmt::format("Switch over group {}", job.group);
  if (job.kind == JobKind::kDrain) return fmt::format("Drain group {} and remove it from {}", job.group, job.cluster);
  if (job.kind == JobKind::kRebalance) return fmt::format("Rebalance cluster {}", job.cluster);
  if (job.steps.empty()) return fmt::format("Move no slots in cluster {}", job.cluster);
  return fmt::format("Move {} slot{} to group {}", slots, slots == 1 ? "" : "s", job.steps.front().target);
}

json::object progress_json(const JobProgress& progress) {
  const json::value left = progress.seconds_left ? json::value(std::llround(*progress.seconds_left)) : json::value();
  return {{"slots_done", progress.slots_done},
          {"slots_total", progress.slots_total},
          {"bytes_done", progress.bytes_done},
          {"bytes_total", progress.bytes_total},
          {"bytes_per_second", std::llround(progress.bytes_per_second)},
          {"seconds_left", left}};
}

Field text_field(std::string_view name, std::string_view help = {}) { return {name, schema::text(), help}; }
Field count_field(std::string_view name, std::string_view help = {}) { return {name, schema::integer(), help}; }
Field slots_field() { return text_field("slots", "As \"0-99,200\"."); }

}  // namespace

json::object cluster_json(const topology::Topology& topology, const topology::Cluster& cluster) {
  json::array groups;
  std::map<Slot, json::object> ranges;
  for (const topology::Shard& shard : cluster.shards) {
    groups.emplace_back(shard.group);
    for (const SlotRange& range : shard.slots.ranges()) {
      ranges[range.first] = {{"first", index_of(range.first)}, {"last", index_of(range.last)}, {"group", shard.group}};
    }
  }
  json::array slots;
  for (auto& [first, range] : ranges) slots.push_back(std::move(range));
  json::array moves;
  for (const topology::MoveIntent& move : topology.moves) {
    if (move.cluster == cluster.name) moves.push_back(move_json(move.slots, move.source, move.target));
  }
  json::object shown{{"name", cluster.name}, {"epoch", cluster.epoch}, {"groups", groups},
                     {"slots", slots},       {"moves", moves},         {"spread", cluster.spread}};
  shown["backup"] = backup_policy_json(backup_of(topology, cluster));
  if (const topology::OutsideSource* source = source_of(topology, cluster))
    shown["source"] = net::to_string(source->address);
  return shown;
}

json::object slot_stats_json(const ClusterUsage& usage) {
  const auto column = [&](std::uint64_t SlotUsage::* figure) {
    json::array values;
    for (const SlotUsage& slot : usage.slots) values.emplace_back(slot.*figure);
    return values;
  };
  return {{"keys", column(&SlotUsage::keys)}, {"bytes", column(&SlotUsage::bytes)}, {"load", column(&SlotUsage::load)}};
}

json::object plan_json(const ClusterUsage& before, const Plan& plan, const std::string& id) {
  json::array moves;
  for (const topology::JobStep& step : plan.steps) {
    json::object move = move_json(step.slots, step.source, step.target);
    move["slot_count"] = step.slots.size();
    move["keys"] = step.keys;
    move["bytes"] = step.bytes;
    moves.push_back(std::move(move));
  }
  json::array groups;
  std::uint64_t evicted = 0;
  for (std::size_t i = 0; i < plan.groups.size(); ++i) {
    const GroupOutcome& group = plan.groups[i];
    evicted += group.evicted;
    groups.push_back({{"name", group.name},
                      {"slots_before", before.groups[i].slots.size()},
                      {"slots_after", group.slots.size()},
                      {"memory_before", group.memory_before},
                      {"memory_after", group.memory_after},
                      {"max_memory", group.memory_limit},
                      {"evicted_bytes", group.evicted}});
  }
  return {{"dry_run", true}, {"id", id}, {"moves", moves}, {"groups", groups}, {"evicted_bytes", evicted}};
}

json::object readiness_json(const ReadinessReport& report) {
  json::array databases;
  for (const auto& [database, keys] : report.other_databases) {
    databases.push_back({{"database", database}, {"keys", keys}});
  }
  json::array commands;
  for (const auto& [command, use] : report.cross_slot_commands) {
    commands.push_back({{"command", printable(command)},
                        {"count", use.count},
                        {"sample", printable(use.sample)},
                        {"client", printable(use.client)}});
  }
  return {{"ready", report.ready()},
          {"other_databases", databases},
          {"cross_slot_commands", commands},
          {"hosts_without_slot_map", to_array(report.hosts_without_slot_map)}};
}

json::object job_json(const topology::Topology& topology, const Job& job, const JobProgress& progress) {
  json::array moves;
  for (const topology::JobStep& step : job.steps) {
    json::object move = move_json(step.slots, step.source, step.target);
    move["state"] = step.done ? "done" : move_of(topology, job, step) != nullptr ? "running" : "pending";
    moves.push_back(std::move(move));
  }
  json::object shown{
      {"id", job.id.text},
      {"kind", to_string(job.kind)},
      {"state", to_string(job.state)},
      {"summary", summary_of(job, progress.slots_total)},
      {"cluster", text_or_null(job.cluster)},
      {"group", text_or_null(job.group)},
      {"host", text_or_null(printable(job.host.value_or("")))},
      {"actor", text_or_null(printable(job.actor.value_or("")))},
      {"created_at", count_of(job.created_at)},
      {"finished_at", job.finished() ? json::value(count_of(job.finished_at)) : json::value()},
      {"error", text_or_null(printable(job.error))},
      {"max_bytes_per_second", job.max_bytes_per_second},
      {"moves", moves},
      {"steps", job.placement ? placement_steps_json(*job.placement) : json::array()},
      {"progress",
       job.kind == JobKind::kSwitchover || job.is_placement() ? json::value() : json::value(progress_json(progress))}};
  show_backup_work(job, shown);
  return shown;
}

Schema cluster_schema() {
  using namespace schema;
  return object({text_field("name"),
                 count_field("epoch", "Rises whenever slots change owner."),
                 {"groups", array(text())},
                 {"slots", array(object({count_field("first"), count_field("last"), text_field("group")})),
                  "In slot order, covering all 16,384."},
                 {"moves", array(object({slots_field(), text_field("from"), text_field("to")}))},
                 {"spread", boolean(), "False while one group has had every slot since the cluster was made."},
                 backup_policy_field(),
                 optional("source", text(), "A server of the cluster that it copies. Its groups say more.")})
      .named("Cluster");
}

Schema slot_stats_schema() {
  using namespace schema;
  return object({{"keys", array(integer()), "Indexed by slot, as are the others."},
                 {"bytes", array(integer()), "Estimated memory."},
                 {"load", array(integer()), "Recent commands."}})
      .named("SlotStats");
}

Schema plan_schema() {
  using namespace schema;
  const Schema move = object({slots_field(), text_field("from"), text_field("to"), count_field("slot_count"),
                              count_field("keys"), count_field("bytes", "Estimated memory.")});
  const Schema group =
      object({text_field("name"), count_field("slots_before"), count_field("slots_after"), count_field("memory_before"),
              count_field("memory_after"), count_field("max_memory", "Its maxmemory, or else its machine's memory."),
              count_field("evicted_bytes", "What it will evict to make room, as an estimate.")});
  return object({{"dry_run", boolean()},
                 text_field("id", "Give it as `plan` to run exactly these moves."),
                 {"moves", array(move)},
                 {"groups", array(group)},
                 count_field("evicted_bytes", "By all the groups together.")})
      .named("Plan");
}

Schema readiness_schema() {
  using namespace schema;
  const Schema command =
      object({text_field("command"), count_field("count"), text_field("sample"), text_field("client")});
  return object({{"ready", boolean(), "No keys in other databases, and no cross-slot commands seen."},
                 {"other_databases", array(object({count_field("database"), count_field("keys")}))},
                 {"cross_slot_commands", array(command)},
                 {"hosts_without_slot_map", array(text()), "A hint: these hosts may not run cluster clients."}})
      .named("Readiness");
}

Schema job_kind_schema() {
  return schema::choice(
      {"switchover", "migration", "rebalance", "drain", "repair", "host_drain", "balance", "backup", "restore"});
}

Schema job_schema() {
  using namespace schema;
  const Schema move =
      object({slots_field(), text_field("from"), text_field("to"), {"state", choice({"pending", "running", "done"})}});
  const Schema progress = object({count_field("slots_done"),
                                  count_field("slots_total"),
                                  count_field("bytes_done"),
                                  count_field("bytes_total", "An estimate."),
                                  count_field("bytes_per_second"),
                                  {"seconds_left", integer().nullable()}});
  const Schema job = object({text_field("id"),
                             {"kind", job_kind_schema()},
                             {"state", choice({"pending", "running", "paused", "succeeded", "failed", "cancelled"})},
                             text_field("summary"),
                             {"cluster", text().nullable()},
                             {"group", text().nullable()},
                             {"host", text().nullable(), "The one that is drained."},
                             {"actor", text().nullable(), "Who asked for it."},
                             count_field("created_at"),
                             {"finished_at", integer().nullable()},
                             {"error", text().nullable(), "Why the job, or its latest attempt at a move, failed."},
                             count_field("max_bytes_per_second", "0 is no limit."),
                             {"moves", array(move)},
                             {"steps", placement_steps_schema(), "Of a repair, a host's drain or a balance."},
                             {"progress", progress.nullable(), "Of a job that moves slots, a backup or a restore."}});
  return with_backup_work(job).named("Job");
}

}  // namespace redoubt::clusterd
