// Listing and taking backups, and a cluster's setting for them.
#include <boost/json/parse.hpp>

#include "clusterd/api/changes.h"
#include "clusterd/backups/backups.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

using backups::Archive;

// Those that have the setting are listed before their first backup too.
void add_expected_archives(const topology::Topology& topology, std::vector<Archive>& archives) {
  std::set<std::string> listed;
  for (const Archive& archive : archives) listed.insert(archive.subject.id);
  for (const topology::Group& group : topology.groups) {
    if (!group.backup) continue;
    const backups::Subject subject = backups::subject_of(topology, group);
    if (listed.insert(subject.id).second) archives.push_back({.subject = subject});
  }
}

void reply_backups(const Context& context, Call& call, std::vector<Archive> archives) {
  const topology::Topology& topology = context.fleet.topology();
  add_expected_archives(topology, archives);
  const std::optional<std::string> group = call.text("group");
  const std::optional<std::string> cluster = call.text("cluster");
  const topology::Group* member = group ? topology.groups.find(*group) : nullptr;
  std::erase_if(archives, [&](const Archive& archive) {
    const backups::Subject& subject = archive.subject;
    const bool holds_group =
        subject.is_cluster ? member != nullptr && member->cluster == subject.name : subject.name == group;
    return (group && !holds_group) || (cluster && subject.cluster() != cluster);
  });
  json::array shown;
  std::vector<std::string> ids;
  std::vector<std::pair<const Archive*, const backups::Manifest*>> found;
  for (const Archive& archive : archives) {
    shown.push_back(archive_json(context, archive));
    for (const auto& [id, manifest] : archive.manifests) {
      if (!manifest->is_whole()) continue;
      ids.push_back(id);
      found.emplace_back(&archive, manifest.get());
    }
  }
  json::object page = call.page(ids, PageOrder::kNewestFirst,
                                [&](std::size_t i) { return backup_json(*found[i].first, *found[i].second); });
  page["destination"] = text_or_null(printable(context.backups.outlook().location));
  page["encrypted"] = context.backups.has_destination() && context.backups.encrypts();
  page["archives"] = std::move(shown);
  call.reply(page);
}

Outcome list_backups(const Context& context, const CallPtr& call) {
  if (!context.backups.has_destination()) {
    reply_backups(context, *call, {});
    return {};
  }
  context.backups.read_catalog([&context, call](Result<std::vector<Archive>> archives) {
    archives ? reply_backups(context, *call, archives.take()) : call->fail(node_failure(archives.error().message));
  });
  return {};
}

Outcome reply_backup(const Context& context, const CallPtr& call, const std::vector<Archive>& archives) {
  for (const Archive& archive : archives) {
    const auto found = archive.manifests.find(call->parameter("id"));
    if (found == archive.manifests.end() || !found->second->is_whole()) continue;
    const auto reply = [call, shown = backup_json(archive, *found->second)](const Result<std::string>& text) mutable {
      if (!text) return call->fail(node_failure(text.error().message));
      json::error_code failure;
      shown["fleet"] = json::parse(*text, failure);
      failure ? call->fail(node_failure("The backup's description of the fleet is not JSON.")) : call->reply(shown);
    };
    context.backups.read_object(fleet_file_name(*found->second), reply);
    return {};
  }
  return not_found(fmt::format("There is no backup {}.", printable(call->parameter("id"))));
}

Outcome get_backup(const Context& context, const CallPtr& call) {
  TRY(check_destination(context));
  context.backups.read_catalog([&context, call](const Result<std::vector<Archive>>& archives) {
    call->settle(archives ? reply_backup(context, call, *archives) : node_failure(archives.error().message));
  });
  return {};
}

Outcome take_backup(const Context& context, const CallPtr& call) {
  const topology::Job job{.id = context.jobs.new_id(),
                          .kind = topology::JobKind::kBackup,
                          .cluster = call->text("cluster").value_or(""),
                          .group = call->text("group").value_or("")};
  if (job.group.empty() == job.cluster.empty()) return invalid("group", "Give either group or cluster.");
  TRY(preview_change(context.fleet, topology::StartBackupJob{job}));
  TRY(check_destination(context));
  propose_change(context.fleet, call, topology::StartBackupJob{job},
                 [&context, call, id = job.id] { context.reply_job(*call, id); });
  return {};
}

Outcome configure_cluster(const Context& context, const CallPtr& call) {
  const topology::Cluster& cluster = *TRY(context.cluster_of(*call));
  const auto policy = TRY(read_backup_policy(context, *call, backup_of(context.fleet.topology(), cluster)));
  return context.change(call, topology::SetBackup{"", cluster.name, policy},
                        {fmt::format("The backups of cluster {} {}.", cluster.name, policy ? "change" : "stop")},
                        [&context, call] {
                          const Result<const topology::Cluster*, Problem> now = context.cluster_of(*call);
                          now ? call->reply(cluster_json(context.fleet.topology(), **now)) : call->fail(now.error());
                        });
}

}  // namespace

void add_backup_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/backups",
              .id = "listBackups",
              .summary = "List the destination's backups, newest first, and the moments that can be restored.",
              .query = {{"group", text(), "Only those of this group, or of its cluster."},
                        {"cluster", text(), "Only those of this cluster."}},
              .reply = page(backup_schema())
                           .with({{"destination", text().nullable(), "null if this daemon has no backup-to."},
                                  {"encrypted", boolean(), "Whether new objects are."},
                                  {"archives", array(archive_schema()), "One for each group or cluster."}})
                           .named("Backups"),
              .paged = true,
              .handler = bind_handler(context, list_backups)});
  routes.add({.method = "POST",
              .path = "/backups",
              .id = "takeBackup",
              .summary = "Back a group or a cluster up now.",
              .role = Role::kOperator,
              .body = object({optional("group", text()), optional("cluster", text())}),
              .status = 202,
              .reply = job_schema(),
              .handler = bind_handler(context, take_backup)});
  routes.add(
      {.method = "GET",
       .path = "/backups/{id}",
       .id = "getBackup",
       .summary = "Describe a backup, and the fleet as it was then.",
       .reply = backup_schema()
                    .with({{"fleet", open_object(), "Its topology, hosts, group_settings and cluster_settings."}})
                    .named("WholeBackup"),
       .handler = bind_handler(context, get_backup)});
  routes.add({.method = "PATCH",
              .path = "/clusters/{name}",
              .id = "configureCluster",
              .summary = "Change how a cluster is backed up.",
              .role = Role::kOperator,
              .body = object({backup_request_field()}),
              .reply = cluster_schema(),
              .dry_run = effects(),
              .handler = bind_handler(context, configure_cluster)});
}

}  // namespace redoubt::clusterd
