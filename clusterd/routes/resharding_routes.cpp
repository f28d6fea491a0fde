// Each of these routes measures the cluster, plans, checks the plan, and then shows it or starts it as a job.
#include "clusterd/api/call.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/jobs/plan_id.h"
#include "clusterd/jobs/planner.h"
#include "clusterd/jobs/runner.h"
#include "clusterd/jobs/safeguards.h"
#include "clusterd/jobs/survey.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

using topology::Cluster;
using topology::JobKind;

constexpr std::int64_t kMostParallelMoves = 64;

struct Resharding {
  JobKind kind;
  std::string asked;  // All that decides the plan, besides the cluster.
  std::string drained;
  SlotSet measured;
  Sizing sizing = Sizing::kCounted;
  std::set<std::string> bystanders;  // Not asked, so that one that hangs delays nothing.
  bool needs_every_group = false;    // Otherwise only those that give or take slots must answer.
  std::function<Result<Plan>(const ClusterUsage&)> plan;
  bool may_evict = true;
};

Status check_slots(std::string_view text) {
  if (TRY(SlotSet::parse(text)).empty()) return error("name at least one slot, as in \"0-8191,9000\"");
  return {};
}

Result<std::map<std::string, double>, Problem> weights_of(const Call& call, const Cluster& cluster) {
  std::map<std::string, double> weights;
  for (const topology::Shard& shard : cluster.shards) weights[shard.group] = 1;
  if (const json::value* given = call.fields().if_contains("weights"); given != nullptr && given->is_object()) {
    for (const auto& [group, weight] : given->get_object()) {
      if (!weights.contains(group)) {
        return invalid("weights", fmt::format("group '{}' is not in cluster '{}'", printable(group), cluster.name));
      }
      weights[group] = weight.to_number<double>();
    }
  }
  return weights;
}

Outcome check_figures(const UsageSurvey& survey, const Plan& plan, bool needs_every_group) {
  std::set<std::string_view> involved;
  for (const topology::JobStep& step : plan.steps) involved.insert({step.source, step.target});
  for (const auto& [group, reason] : survey.failures) {
    if (needs_every_group || involved.contains(group)) {
      return node_failure(fmt::format("the primary of group {}: {}", group, reason));
    }
  }
  if (const Status fits = check_capacity(plan); !fits) return conflict(fits.error().message);
  return {};
}

Problem not_ready(const std::string& cluster, const ReadinessReport& report) {
  std::string findings;
  for (const auto& [database, keys] : report.other_databases) {
    findings += fmt::format("keys in database {} ({}), ", database, keys);
  }
  for (const auto& [command, use] : report.cross_slot_commands) {
    findings += fmt::format("cross-slot {} ({}), ", printable(command), use.count);
  }
  findings.resize(findings.size() - 2);
  return conflict(
      fmt::format("spreading the slots would break {}: see /clusters/{}/readiness, or use force", findings, cluster));
}

Outcome when_ready_to_spread(const Context& context, const CallPtr& call, const std::function<void()>& proceed) {
  const Cluster* cluster = TRY(context.cluster_of(*call));
  if (cluster->spread) {
    proceed();
    return {};
  }
  survey_readiness(context.links, context.groups_of(*cluster), false,
                   [=, name = cluster->name](Result<ReadinessReport> report) {
                     if (!report) return call->fail(node_failure(report.error().message));
                     report->ready() ? proceed() : call->fail(not_ready(name, *report));
                   });
  return {};
}

// A plan's id covers whether it evicts, though not how much, which every write changes.
constexpr std::string_view kEvicting = " evicting";

bool evicts(const Plan& plan) {
  return std::ranges::any_of(plan.groups, [](const GroupOutcome& group) { return group.evicted > 0; });
}

Outcome submit(const Context& context, const CallPtr& call, const Cluster& surveyed, const Resharding& request,
               const UsageSurvey& survey) {
  const Result<Plan> plan = request.plan(survey.usage);
  if (!plan)
    return request.kind == JobKind::kDrain ? conflict(plan.error().message) : invalid("", plan.error().message);
  const std::optional<std::int64_t> parallel = call->integer("max_parallel_moves");
  const bool in_batches = !parallel && context.fleet.topology().is_upgraded();
  const topology::StartJob change{
      {.id = context.jobs.new_id(),
       .kind = request.kind,
       .cluster = surveyed.name,
       .group = request.drained,
       .steps = plan->steps,
       .max_bytes_per_second = static_cast<std::uint64_t>(call->integer("max_bytes_per_second").value_or(0)),
       .max_parallel_moves = static_cast<std::uint32_t>(parallel.value_or(topology::kDefaultParallelMoves)),
       .batch_bytes = in_batches ? std::optional(plan->batch_bytes) : std::nullopt}};
  TRY(preview_change(context.fleet, change));
  TRY(check_figures(survey, *plan, request.needs_every_group));

  if (evicts(*plan) && !request.may_evict)
    return conflict("the plan is outdated: it evicted no keys when it was made, and now it would");

  const std::string id = plan_id(surveyed, request.asked + std::string(evicts(*plan) ? kEvicting : ""), plan->steps);
  const auto proceed = [=, shown = plan_json(survey.usage, *plan, id)] {
    if (call->dry_run()) return call->reply(shown);
    propose_change(context.fleet, call, change, [=, job = change.job.id] { context.reply_job(*call, job); });
  };
  if (plan->steps.empty() || call->boolean("force").value_or(false)) {
    proceed();
    return {};
  }
  survey_safeguards(context.loop, context.fleet, context.links, plan->steps,
                    [=, steps = plan->steps](const SafeguardsByGroup& groups) {
                      if (const Status safe = check_not_weaker(steps, groups); !safe) {
                        return call->fail(conflict(fmt::format(
                            "the slots would be less durable: {}. Change the target's settings, or use force",
                            safe.error().message)));
                      }
                      call->settle(when_ready_to_spread(context, call, proceed));
                    });
  return {};
}

// The steps are then settled. The cluster is still measured, so that the checks see today's figures.
Outcome adopt_approved_plan(const Call& call, const Cluster& cluster, Resharding& request) {
  const std::optional<std::string> id = call.text("plan");
  if (!id) return {};
  auto steps = steps_of_plan(cluster, request.asked, *id);
  request.may_evict = !steps && steps.error().kind == topology::Refusal::Kind::kInvalid;
  if (request.may_evict) steps = steps_of_plan(cluster, request.asked + std::string(kEvicting), *id);
  if (!steps) {
    const topology::Refusal& refusal = steps.error();
    return refusal.kind == topology::Refusal::Kind::kStale ? conflict(refusal.reason)
                                                           : invalid(refusal.field, refusal.reason);
  }
  request.needs_every_group = false;
  request.plan = [steps = steps.take()](const ClusterUsage& usage) -> Result<Plan> {
    return assess_steps(usage, steps);
  };
  return {};
}

Outcome reshard(const Context& context, const CallPtr& call, const Cluster& cluster, Resharding request) {
  const std::map<std::string, double> weights = TRY(weights_of(*call, cluster));
  for (const auto& [group, weight] : weights) {
    if (weight != 1) request.asked += fmt::format(" {}={}", group, weight);
  }
  TRY(adopt_approved_plan(*call, cluster, request));
  const auto go_on = [=](UsageSurvey survey) {
    for (GroupUsage& group : survey.usage.groups) group.weight = weights.at(group.name);
    call->settle(submit(context, call, cluster, request, survey));
  };
  survey_usage(context.links, context.fleet.topology(), cluster, request.measured, request.bystanders, go_on,
               request.sizing);
  return {};
}

Outcome migrate(const Context& context, const CallPtr& call) {
  const Cluster& cluster = *TRY(context.cluster_of(*call));
  const SlotSet slots = SlotSet::parse(*call->text("slots")).take();
  const std::string to = *call->text("to");
  if (cluster.find_shard(to) == nullptr) {
    return invalid("to", fmt::format("group '{}' is not in cluster '{}'", to, cluster.name));
  }
  std::set<std::string> bystanders;
  for (const topology::Shard& shard : cluster.shards) {
    if (!call->dry_run() && shard.group != to && !shard.slots.intersects(slots)) bystanders.insert(shard.group);
  }
  return reshard(context, call, cluster,
                 {.kind = JobKind::kMigration,
                  .asked = fmt::format("migrate {} to {}", to_string(slots), to),
                  .measured = slots,
                  .bystanders = bystanders,
                  .plan = [=](const ClusterUsage& usage) { return plan_migration(usage, slots, to); }});
}

Outcome rebalance(const Context& context, const CallPtr& call) {
  const Cluster& cluster = *TRY(context.cluster_of(*call));
  const std::string by = call->text("by").value_or("slots");
  const Measure measure = *parse_measure(by);
  return reshard(context, call, cluster,
                 {.kind = JobKind::kRebalance,
                  .asked = "rebalance by " + by,
                  .measured = SlotSet::all(),
                  .sizing = measure == Measure::kMemory ? Sizing::kCounted : Sizing::kSampled,
                  .needs_every_group = measure != Measure::kSlots,
                  .plan = [=](const ClusterUsage& usage) { return plan_rebalance(usage, measure); }});
}

Outcome drain(const Context& context, const CallPtr& call) {
  const Cluster& cluster = *TRY(context.cluster_of(*call));
  const std::string group = call->parameter("group");
  const topology::Shard* shard = cluster.find_shard(group);
  if (shard == nullptr) {
    return not_found(fmt::format("group '{}' is not in cluster '{}'", printable(group), cluster.name));
  }
  return reshard(context, call, cluster,
                 {.kind = JobKind::kDrain,
                  .asked = "drain " + group,
                  .drained = group,
                  .measured = shard->slots,
                  .plan = [=](const auto& usage) { return plan_drain(usage, group); }});
}

}  // namespace

void add_resharding_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const Field force = optional(
      "force", boolean(),
      "Move the slots whatever the readiness report says, and even to a group of weaker durability or persistence.");
  const Field bandwidth =
      optional("max_bytes_per_second", integer(),
               "For the job's copies together. Later writes travel outside it. 0, the default, is no limit.");
  const Field parallel =
      optional("max_parallel_moves", integer(1, kMostParallelMoves),
               "Unless given, 4 batches run at once, each of one large move or of several small ones.");
  const Field plan = optional("plan", text(), "The id from a dry run. Exactly that plan runs, or the call is refused.");
  routes.add({.method = "POST",
              .path = "/clusters/{name}/migrations",
              .id = "migrateSlots",
              .summary = "Move slots to a group.",
              .role = Role::kOperator,
              .body = object({{"slots", text(check_slots), "As \"0-8191,9000\"."},
                              {"to", text(), "A group of the cluster."},
                              force,
                              bandwidth,
                              parallel,
                              plan}),
              .status = 202,
              .reply = job_schema(),
              .dry_run = plan_schema(),
              .handler = [=](const CallPtr& call) { return migrate(context, call); }});
  routes.add({.method = "POST",
              .path = "/clusters/{name}/rebalance",
              .id = "rebalanceCluster",
              .summary = "Even out the groups' slots, memory or load.",
              .role = Role::kOperator,
              .body = object({optional("by", choice({"slots", "memory", "load"}), "By slots unless given."),
                              optional("weights", map(number()), "By group. A group that is left out weighs 1."), force,
                              bandwidth, parallel, plan}),
              .status = 202,
              .reply = job_schema(),
              .dry_run = plan_schema(),
              .handler = [=](const CallPtr& call) { return rebalance(context, call); }});
  routes.add({.method = "DELETE",
              .path = "/clusters/{name}/groups/{group}",
              .id = "drainClusterGroup",
              .summary = "Move a group's slots to the others, then remove it from the cluster.",
              .role = Role::kOperator,
              .query = {force, bandwidth, parallel, plan},
              .status = 202,
              .reply = job_schema(),
              .dry_run = plan_schema(),
              .handler = [=](const CallPtr& call) { return drain(context, call); }});
}

}  // namespace redoubt::clusterd
