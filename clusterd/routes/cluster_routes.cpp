#include "clusterd/api/call.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/jobs/survey.h"
#include "clusterd/monitoring/settings_preview.h"
#include "clusterd/routes/access_check.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/cluster_join.h"
#include "clusterd/routes/following.h"
#include "clusterd/routes/founding.h"
#include "clusterd/routes/group_settings.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/settings_update.h"
#include "clusterd/routes/source_views.h"
#include "common/topology/setting_table.h"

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

void begin_following(const Context& context, const CallPtr& call) {
  const auto reply = [&context, call] { reply_once_applied(context, call, *call->text("name")); };
  if (!call->fields().contains("source")) return reply();
  call->settle(follow_source(context, call, {"", *call->text("name")}, reply));
}

void finish_creation(const Context& context, const CallPtr& call) {
  const std::optional<topology::BackupPolicy> policy = read_backup_policy(context, *call).take();
  if (!policy) return begin_following(context, call);
  context.fleet.propose({.change = topology::SetBackup{"", *call->text("name"), policy}, .actor = call->actor().name},
                        [&context, call](const topology::Verdict& verdict) {
                          verdict ? begin_following(context, call) : call->fail(to_problem(verdict.error()));
                        });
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

// `then` follows the change.
Outcome form_cluster(const Context& context, const CallPtr& call, const std::vector<std::string>& names,
                     const std::function<void()>& then) {
  const std::string name = *call->text("name");
  std::vector<const Group*> groups;
  for (const std::string& each : names) {
    const std::string field = fmt::format("groups[{}]", groups.size());
    const Group* group = TRY(group_named(context.fleet, each, field));
    if (std::ranges::count(groups, group) > 0) return invalid(field, fmt::format("group '{}' is listed twice", each));
    groups.push_back(group);
  }
  TRY(preview_change(context.fleet, topology::CreateCluster{name, share_slots(names)}));
  const auto decide = [=](const std::set<std::string>& filled) -> Result<topology::Change, Problem> {
    if (!filled.empty() && call->fields().contains("source")) {
      return conflict(fmt::format("group '{}' holds data, which a copy of the source would replace", *filled.begin()));
    }
    if (filled.size() > 1) {
      return conflict(
          fmt::format("groups '{}' and '{}' both hold data, and at most one may", *filled.begin(), *filled.rbegin()));
    }
    return topology::Change(topology::CreateCluster{name, share_slots(names, filled.empty() ? "" : *filled.begin())});
  };
  vet_for_cluster(context.loop, context.fleet, context.links, names, name, [=](const Outcome& fit) {
    if (!fit) return call->fail(fit.error());
    join_cluster(context, call, {names, decide, then, !call->fields().contains("groups")});
  });
  return {};
}

// The settings become the cluster's, so that later shards have them too.
void share_settings(const Context& context, const CallPtr& call, const topology::NodeSettings& settings) {
  const std::string name = *call->text("name");
  if (settings.empty()) return finish_creation(context, call);
  context.fleet.propose({.change = topology::ChangeNodeSettings{"", name, settings}, .actor = call->actor().name},
                        [&context, call, name](const topology::Verdict& verdict) {
                          if (!verdict) return call->fail(to_problem(verdict.error()));
                          await_settings(context, {"", name},
                                         [&context, call](const auto&) { finish_creation(context, call); });
                        });
}

Outcome create_on_shards(const Context& context, const CallPtr& call, std::size_t count) {
  const std::string name = *call->text("name");
  Founding founding{.size = static_cast<std::size_t>(call->integer("size").value_or(topology::kDefaultGroupSize)),
                    .model = {.settings = topology::default_settings(context.fleet.topology())}};
  topology::apply_settings(founding.model.settings, read_group_settings(*call, name));
  if (context.fleet.topology().clusters.find(name) != nullptr) {
    return Problem{409, fmt::format("A cluster named '{}' exists.", name), "name"};
  }
  for (std::size_t i = 1; i <= count; ++i) founding.names.push_back(fmt::format("{}-{}", name, i));
  founding.sequel = topology::CreateCluster{name, share_slots(founding.names)};
  founding.effects = {describe_join(*founding.sequel)};
  founding.resumes = true;
  founding.then = [&context, call, names = founding.names](const topology::NodeSettings& settings) {
    await_serving(context, names, [&context, call, names, settings](const Outcome& serving) {
      const auto then = [&context, call, settings] { share_settings(context, call, settings); };
      call->settle(serving ? form_cluster(context, call, names, then) : serving);
    });
  };
  return found_groups(context, call, std::move(founding));
}

// `least` is the number of the source's shards.
Outcome create_with_at_least(const Context& context, const CallPtr& call, std::size_t least) {
  const bool names_groups = call->fields().contains("groups");
  const std::size_t count =
      names_groups ? call->texts("groups").size() : static_cast<std::size_t>(call->integer("shards").value_or(least));
  if (count < least)
    return invalid(names_groups ? "groups" : "shards",
                   fmt::format("The source has {} shards, and each needs a group.", least));
  if (!names_groups) return create_on_shards(context, call, count);
  for (const auto& given : call->fields()) {
    constexpr std::string_view kOfTheCluster[] = {"name", "groups", "source", "backup", "dry_run"};
    if (std::ranges::count(kOfTheCluster, std::string_view(given.key())) > 0) continue;
    const std::string field(given.key());
    return invalid(field, fmt::format("{} goes with shards: groups that exist keep what they have.", field));
  }
  return form_cluster(context, call, call->texts("groups"), [&context, call] { finish_creation(context, call); });
}

Outcome create_cluster(const Context& context, const CallPtr& call) {
  const json::object& given = call->fields();
  if (given.contains("groups") ? given.contains("shards") : !given.contains("shards") && !given.contains("source")) {
    return invalid("groups", "Give either groups, or shards to have that many groups made of spares.");
  }
  TRY(read_backup_policy(context, *call));
  if (!given.contains("source")) return create_with_at_least(context, call, 1);
  return find_source(context, call, true, [&context, call](const auto&, const sources::SourceMap& map) {
    return create_with_at_least(context, call, count_shards(map));
  });
}

Outcome enrol_shard(const Context& context, const CallPtr& call, const topology::AddShard& change, bool is_new) {
  TRY(group_named(context.fleet, change.group, "group"));
  TRY(preview_change(context.fleet, change));
  const auto decide = [=](const std::set<std::string>& filled) -> Result<topology::Change, Problem> {
    if (filled.empty()) return topology::Change(change);
    return conflict(fmt::format("group '{}' holds data, and only an empty one can join", change.group));
  };
  vet_for_cluster(context.loop, context.fleet, context.links, {change.group}, change.cluster, [=](const Outcome& fit) {
    if (!fit) return call->fail(fit.error());
    join_cluster(context, call,
                 {{change.group}, decide, [=] { reply_once_applied(context, call, change.cluster); }, is_new});
  });
  return {};
}

// A new group is like the cluster's first.
Outcome add_shard(const Context& context, const CallPtr& call) {
  const Cluster& cluster = *TRY(context.cluster_of(*call));
  topology::AddShard change{cluster.name, call->text("group").value_or("")};
  if (call->text("group") && !call->integer("size")) return enrol_shard(context, call, change, false);
  for (std::size_t n = cluster.shards.size() + 1; change.group.empty(); ++n) {
    if (const std::string name = fmt::format("{}-{}", cluster.name, n); !context.group(name)) change.group = name;
  }
  const Group& first = *context.groups_of(cluster).front();
  Founding founding{
      .names = {change.group},
      .size = static_cast<std::size_t>(call->integer("size").value_or(first.size())),
      .model = {.settings = first.settings, .node_settings = settings_of(context.fleet.topology(), first)},
      .cluster = cluster.name,
      .sequel = change,
      .effects = {describe_join(change)}};
  founding.model.settings.maintenance = false;
  founding.then = [&context, call, change](const auto&) {
    await_serving(context, {change.group}, [&context, call, change](const Outcome& serving) {
      call->settle(serving ? enrol_shard(context, call, change, true) : serving);
    });
  };
  return found_groups(context, call, std::move(founding));
}

Outcome delete_cluster(const Context& context, const CallPtr& call) {
  const Cluster cluster = *TRY(context.cluster_of(*call));
  return context.change(
      call, topology::DeleteCluster{cluster.name, call->boolean("force").value_or(false)},
      {fmt::format("Cluster {} is dissolved. Its groups keep their keys, and serve alone.", cluster.name)},
      [=] { await_views(context, cluster, [call] { call->reply_no_content(); }); });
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
  using schema::optional;
  const Schema size = schema::integer(1, topology::kMostNodes);
  const Schema new_cluster = initial_settings_schema().with(
      {{"name", schema::name()},
       optional("groups", schema::array(schema::text(), 1, kMostGroups)),
       optional("shards", schema::integer(1, kMostGroups),
                "In place of groups: how many to make of spares. The other fields are for those."),
       optional("size", size, "The nodes of each. The default is 3."),
       backup_request_field(),
       optional("source", source_schema(), "A cluster to copy until the cut-over. Alone, it sets shards too."),
       optional("settings", schema::map(schema::text()), "Settings for every node, which an admin may give.")});
  const Schema new_shard = schema::object(
      {optional("group", schema::text(), "One that exists, or with size a name for the new one."),
       optional("size", size, "The nodes of a new group. The default is as many as the cluster's first group has.")});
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
       .summary =
           "Make a cluster of spares, or of groups: empty ones share the slots, and one with data gets them all.",
       .role = Role::kOperator,
       .body = new_cluster,
       .status = 201,
       .reply = cluster_schema(),
       .dry_run = schema::effects(),
       .handler =
           checking_access(context.fleet, context.links, Joining::kNewCluster, bind_handler(context, create_cluster))});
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
              .dry_run = schema::effects(),
              .handler = [=](const CallPtr& call) { return delete_cluster(context, call); }});
  routes.add(
      {.method = "POST",
       .path = "/clusters/{name}/groups",
       .id = "addClusterGroup",
       .summary = "Add a shard with no slots to a cluster: an empty group, or a new one made of spares.",
       .role = Role::kOperator,
       .body = new_shard,
       .status = 201,
       .reply = cluster_schema(),
       .dry_run = schema::effects(),
       .handler = checking_access(context.fleet, context.links, Joining::kShard, bind_handler(context, add_shard))});
  add_reports(routes, context);
}

}  // namespace redoubt::clusterd
