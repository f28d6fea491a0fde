#include "clusterd/api/call.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/jobs/survey.h"
#include "clusterd/monitoring/settings_preview.h"
#include "clusterd/routes/access_check.h"
#include "clusterd/routes/cluster_join.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

using topology::Cluster;
using topology::Group;

constexpr std::int64_t kMostGroups = 1024;

Result<const Group*, Problem> group_named(const Fleet& fleet, const std::string& name, std::string field) {
  const Group* group = fleet.topology().groups.find(name);
  if (group == nullptr) return invalid(std::move(field), fmt::format("there is no group named '{}'", name));
  return group;
}

// Waits for the groups' last change, since their nodes hear nothing of later changes to others.
void await_views(const Context& context, const Cluster& cluster, std::function<void()> done) {
  const topology::Topology& topology = context.fleet.topology();
  const std::vector<const Group*> groups = context.groups_of(cluster);
  topology::Version version = topology.is_upgraded() ? topology::Version{} : topology.version;
  for (const Group* group : groups) version = std::max(version, group->changed);
  await_version(context.loop, context.links, groups, version, std::move(done));
}

// Answers once the nodes route by the new map, so that the caller can connect straight away.
void reply_once_applied(const Context& context, const CallPtr& call, const std::string& name) {
  const Cluster* cluster = context.fleet.topology().clusters.find(name);
  if (cluster == nullptr) return call->fail(no_such_cluster(name));
  await_views(context, *cluster,
              [call, body = cluster_json(context.fleet.topology(), *cluster)] { call->reply(body); });
}

// Even shares, unless one group is to have them all.
std::vector<topology::Shard> share_slots(const std::vector<std::string>& groups, std::string_view sole_owner = {}) {
  std::vector<topology::Shard> shards;
  for (const std::string& group : groups) {
    const std::size_t i = shards.size();
    const SlotSet share = SlotSet::range(kSlotCount * i / groups.size(), kSlotCount * (i + 1) / groups.size() - 1);
    shards.push_back({group, sole_owner.empty() ? share : sole_owner == group ? SlotSet::all() : SlotSet()});
  }
  return shards;
}

Outcome create_cluster(const Context& context, const CallPtr& call) {
  const std::string name = *call->text("name");
  const std::vector<std::string> names = call->texts("groups");
  std::vector<const Group*> groups;
  for (const std::string& each : names) {
    const std::string field = fmt::format("groups[{}]", groups.size());
    const Group* group = TRY(group_named(context.fleet, each, field));
    if (std::ranges::count(groups, group) > 0) return invalid(field, fmt::format("group '{}' is listed twice", each));
    groups.push_back(group);
  }
  TRY(preview_change(context.fleet, topology::CreateCluster{name, share_slots(names)}));
  const auto decide = [=](const std::set<std::string>& filled) -> Result<topology::Change, Problem> {
    if (filled.size() > 1) {
      return conflict(
          fmt::format("groups '{}' and '{}' both hold data, and at most one may", *filled.begin(), *filled.rbegin()));
    }
    return topology::Change(topology::CreateCluster{name, share_slots(names, filled.empty() ? "" : *filled.begin())});
  };
  vet_for_cluster(context.loop, context.fleet, context.links, names, name, [=](const Outcome& fit) {
    if (!fit) return call->fail(fit.error());
    join_cluster(context, call, {names, decide, [=] { reply_once_applied(context, call, name); }});
  });
  return {};
}

Outcome add_shard(const Context& context, const CallPtr& call) {
  const topology::AddShard change{TRY(context.cluster_of(*call))->name, *call->text("group")};
  TRY(group_named(context.fleet, change.group, "group"));
  TRY(preview_change(context.fleet, change));
  const auto decide = [=](const std::set<std::string>& filled) -> Result<topology::Change, Problem> {
    if (filled.empty()) return topology::Change(change);
    return conflict(fmt::format("group '{}' holds data, and only an empty one can join", change.group));
  };
  vet_for_cluster(context.loop, context.fleet, context.links, {change.group}, change.cluster, [=](const Outcome& fit) {
    if (!fit) return call->fail(fit.error());
    join_cluster(context, call, {{change.group}, decide, [=] { reply_once_applied(context, call, change.cluster); }});
  });
  return {};
}

Outcome delete_cluster(const Context& context, const CallPtr& call) {
  const Cluster cluster = *TRY(context.cluster_of(*call));
  propose_change(context.fleet, call, topology::DeleteCluster{cluster.name, call->boolean("force").value_or(false)},
                 [=] { await_views(context, cluster, [call] { call->reply_no_content(); }); });
  return {};
}

Outcome report_readiness(const Context& context, const CallPtr& call, bool reset) {
  const Cluster* cluster = TRY(context.cluster_of(*call));
  survey_readiness(context.links, context.groups_of(*cluster), reset, [call](Result<ReadinessReport> report) {
    report ? call->reply(readiness_json(*report)) : call->fail(node_failure(report.error().message));
  });
  return {};
}

Outcome report_slots(const Context& context, const CallPtr& call) {
  const Cluster* cluster = TRY(context.cluster_of(*call));
  survey_usage(context.links, context.fleet.topology(), *cluster, SlotSet::all(), {},
               [call](const UsageSurvey& survey) {
                 if (survey.failures.empty()) return call->reply(slot_stats_json(survey.usage));
                 const auto& [group, reason] = *survey.failures.begin();
                 call->fail(node_failure(fmt::format("the primary of group {}: {}", group, reason)));
               });
  return {};
}

void add_reports(RouteTable& routes, const Context& context) {
  routes.add({.method = "GET",
              .path = "/clusters/{name}/slots",
              .id = "getSlotStats",
              .summary = "Measure the keys, memory and load of every slot.",
              .reply = slot_stats_schema(),
              .handler = [=](const CallPtr& call) { return report_slots(context, call); }});
  routes.add({.method = "GET",
              .path = "/clusters/{name}/readiness",
              .id = "getReadiness",
              .summary = "Report what would break once slots spread.",
              .reply = readiness_schema(),
              .handler = [=](const CallPtr& call) { return report_readiness(context, call, false); }});
  routes.add({.method = "POST",
              .path = "/clusters/{name}/readiness/reset",
              .id = "resetReadiness",
              .summary = "Forget the commands and hosts seen so far, as after fixing an application.",
              .role = Role::kOperator,
              .reply = readiness_schema(),
              .handler = [=](const CallPtr& call) { return report_readiness(context, call, true); }});
}

}  // namespace

void add_cluster_routes(RouteTable& routes, const Context& context) {
  routes.add({.method = "GET",
              .path = "/clusters",
              .id = "listClusters",
              .summary = "List the clusters.",
              .reply = schema::page(cluster_schema()),
              .paged = true,
              .handler = [=](const CallPtr& call) -> Outcome {
                const topology::Topology& topology = context.fleet.topology();
                std::vector<std::string> names;
                for (const Cluster& each : topology.clusters) names.push_back(each.name);
                call->reply(call->page(names, PageOrder::kByName, [&](std::size_t index) {
                  return cluster_json(topology, *topology.clusters.find(names[index]));
                }));
                return {};
              }});
  routes.add(
      {.method = "POST",
       .path = "/clusters",
       .id = "createCluster",
       .summary = "Make a cluster of groups: empty ones share the slots, and one with data gets them all.",
       .role = Role::kOperator,
       .body = schema::object({{"name", schema::name()}, {"groups", schema::array(schema::text(), 1, kMostGroups)}}),
       .status = 201,
       .reply = cluster_schema(),
       .handler = checking_access(context.fleet, context.links, Joining::kNewCluster,
                                  std::bind_front(create_cluster, context))});
  routes.add({.method = "GET",
              .path = "/clusters/{name}",
              .id = "getCluster",
              .summary = "Show a cluster's groups, slot owners and moves.",
              .reply = cluster_schema(),
              .handler = [=](const CallPtr& call) -> Outcome {
                call->reply(cluster_json(context.fleet.topology(), *TRY(context.cluster_of(*call))));
                return {};
              }});
  routes.add({.method = "DELETE",
              .path = "/clusters/{name}",
              .id = "deleteCluster",
              .summary = "Turn a cluster back into plain groups, which keep their keys.",
              .role = Role::kAdmin,
              .query = {schema::optional("force", schema::boolean(), "Even if its slots have spread.")},
              .status = 204,
              .handler = [=](const CallPtr& call) { return delete_cluster(context, call); }});
  routes.add(
      {.method = "POST",
       .path = "/clusters/{name}/groups",
       .id = "addClusterGroup",
       .summary = "Add an empty group to a cluster, with no slots.",
       .role = Role::kOperator,
       .body = schema::object({{"group", schema::text()}}),
       .status = 201,
       .reply = cluster_schema(),
       .handler = checking_access(context.fleet, context.links, Joining::kShard, std::bind_front(add_shard, context))});
  add_reports(routes, context);
}

}  // namespace redoubt::clusterd
