#include "clusterd/routes/backup_views.h"

#include "clusterd/backups/backups.h"
#include "clusterd/backups/moments.h"
#include "clusterd/routes/views.h"

namespace redoubt::clusterd {
namespace {

using topology::BackupPolicy;

constexpr std::size_t kMostProblemsShown = 20;

json::value time_or_null(const std::optional<UnixMillis>& time) {
  return time ? json::value(count_of(*time)) : json::value();
}

const topology::Group* first_group_of(const topology::Topology& topology, const backups::Subject& subject) {
  const auto groups = backups::groups_of_whole(topology, subject.group(), subject.cluster());
  return !groups.empty() && backups::subject_of(topology, *groups.front()).id == subject.id ? groups.front() : nullptr;
}

json::object stored_settings_json(const topology::NodeSettings& settings) {
  json::object stored;
  for (const auto& [name, value] : settings) stored[name] = value;
  return {{"stored", stored}};
}

}  // namespace

json::value backup_policy_json(const std::optional<BackupPolicy>& policy) {
  if (!policy) return nullptr;
  return {{"every_ms", policy->every.count()}, {"keep_ms", policy->keep.count()}, {"continuous", policy->continuous}};
}

Field backup_policy_field() {
  using namespace schema;
  const Schema policy = object({{"every_ms", integer()}, {"keep_ms", integer()}, {"continuous", boolean()}});
  return {"backup", policy.named("BackupPolicy").nullable(),
          "How it is backed up. A cluster's groups show the cluster's."};
}

Field backup_request_field() {
  using namespace schema;
  const Schema span = integer(BackupPolicy::kShortest.count(), BackupPolicy::kLongest.count());
  const Schema policy = object({optional("every_ms", span, "The time between snapshots. The default is a day."),
                                optional("keep_ms", span, "How far back restores can go. The default is a week."),
                                optional("continuous", boolean(), "Store every write too. The default is true.")});
  return optional("backup", policy.nullable(),
                  "What it leaves out stays as it is. null stops the backups, and keeps them.");
}

Outcome check_destination(const Context& context) {
  if (context.backups.has_destination()) return {};
  return conflict(
      "This cluster daemon has nowhere to keep backups. Set backup-to in its configuration, and restart it.");
}

Result<std::optional<BackupPolicy>, Problem> read_backup_policy(const Context& context, const Call& call,
                                                                const std::optional<BackupPolicy>& present) {
  const json::value* given = call.fields().if_contains("backup");
  if (given == nullptr) return present;
  if (given->is_null()) return std::nullopt;
  BackupPolicy policy = present.value_or(BackupPolicy());
  for (const auto& field : given->get_object()) {
    if (field.key() == "every_ms") policy.every = Millis(field.value().get_int64());
    if (field.key() == "keep_ms") policy.keep = Millis(field.value().get_int64());
    if (field.key() == "continuous") policy.continuous = field.value().get_bool();
  }
  if (!present) TRY(check_destination(context));
  return policy;
}

std::optional<BackupPolicy> present_policy(const topology::Topology& topology, const backups::Subject& subject) {
  const topology::Group* group = first_group_of(topology, subject);
  return group != nullptr ? group->backup : std::nullopt;
}

json::object backup_json(const backups::Archive& archive, const backups::Manifest& manifest) {
  json::value damage;
  for (const backups::Snapshot& snapshot : manifest.snapshots) {
    if (archive.damage.contains(snapshot.object)) damage = printable(archive.damage.at(snapshot.object));
  }
  return {{"id", manifest.id},
          {"archive", archive.subject.id},
          {"group", text_or_null(archive.subject.group())},
          {"cluster", text_or_null(archive.subject.cluster())},
          {"at", count_of(manifest.at())},
          {"spread_ms", manifest.spread().count()},
          {"shards", manifest.shards},
          {"keys", manifest.keys()},
          {"bytes", manifest.bytes()},
          {"damage", damage}};
}

Schema backup_schema() {
  using namespace schema;
  return object({{"id", text(), "Give it as `backup` to restore exactly this."},
                 {"archive", text()},
                 {"group", text().nullable()},
                 {"cluster", text().nullable()},
                 {"at", integer(), "When its last snapshot was taken."},
                 {"spread_ms", integer(), "How much earlier its first one was."},
                 {"shards", integer()},
                 {"keys", integer()},
                 {"bytes", integer(), "Before compression."},
                 {"damage", text().nullable(), "Why it could not be read back."}})
      .named("Backup");
}

json::object archive_json(const Context& context, const backups::Archive& archive) {
  const topology::Topology& topology = context.fleet.topology();
  json::array spans;
  for (const backups::Span& span : restorable_spans(archive)) {
    spans.push_back({{"from", count_of(span.from)}, {"to", count_of(span.to)}});
  }
  json::array problems;
  for (const std::string& problem : archive.problems()) {
    if (problems.size() < kMostProblemsShown) problems.emplace_back(printable(problem));
  }
  const std::optional<BackupPolicy> policy = present_policy(topology, archive.subject);
  const BackupStatus* known = policy ? context.backups.outlook().find(archive.subject.id) : nullptr;
  const BackupStatus status = known != nullptr ? *known : BackupStatus();
  const backups::Manifest* newest = archive.newest_good_backup();
  const std::optional<Millis> lag = status.lag(context.loop.wall());
  return {{"id", archive.subject.id},
          {"group", text_or_null(archive.subject.group())},
          {"cluster", text_or_null(archive.subject.cluster())},
          {"present", first_group_of(topology, archive.subject) != nullptr},
          {"backup", backup_policy_json(policy)},
          {"restorable", spans},
          {"last_backup_at", newest != nullptr ? json::value(count_of(newest->at())) : json::value()},
          {"lag_ms", lag ? json::value(lag->count()) : json::value()},
          {"verified_at", time_or_null(status.verified_at)},
          {"error", text_or_null(printable(status.error.empty() ? status.stream_error : status.error))},
          {"problems", problems}};
}

Schema archive_schema() {
  using namespace schema;
  return object({{"id", text(), "Give it as `from` where several archives have one name."},
                 {"group", text().nullable()},
                 {"cluster", text().nullable()},
                 {"present", boolean(), "False if it was deleted, or is another fleet's."},
                 backup_policy_field(),
                 {"restorable", array(object({{"from", integer()}, {"to", integer()}}).named("Span")),
                  "The moments that can be restored, in order, with both ends included."},
                 {"last_backup_at", integer().nullable()},
                 {"lag_ms", integer().nullable(), "How far a continuous backup is behind."},
                 {"verified_at", integer().nullable(), "When all of it was last read back."},
                 {"error", text().nullable(), "Why it is not being backed up now."},
                 {"problems", array(text()), "The first objects that cannot be read."}})
      .named("Archive");
}

void show_backup_work(const topology::Job& job, json::object& shown) {
  if (const auto& order = job.restore) {
    shown["restore"] = {{"from", order->from},
                        {"archive", order->archive},
                        {"at", count_of(order->at)},
                        {"backup", or_null(order->backup)},
                        {"match", order->match ? json::value(printable(*order->match)) : json::value()},
                        {"replace", order->replace},
                        {"users", order->users}};
  }
  if (const auto& outcome = job.outcome) {
    shown["outcome"] = {{"backup", or_null(outcome->backup)},
                        {"keys", outcome->keys},
                        {"existing", outcome->existing},
                        {"expired", outcome->expired}};
  }
}

Schema with_backup_work(const Schema& job) {
  using namespace schema;
  const Schema order = object({{"from", text()},
                               {"archive", text()},
                               {"at", integer()},
                               {"backup", text().nullable()},
                               {"match", text().nullable()},
                               {"replace", boolean()},
                               {"users", boolean(), "Whether the target gets the backup's users."}});
  const Schema outcome = object({{"backup", text().nullable(), "The id of the backup that was taken."},
                                 {"keys", integer(), "Backed up, or written."},
                                 {"existing", integer(), "Keys that the target had, and kept."},
                                 {"expired", integer(), "Keys left out, since their time has passed."}});
  return job.with({optional("restore", order, "What a restore puts back."),
                   optional("outcome", outcome, "Of a backup or a restore that has succeeded.")});
}

std::string describe_fleet(const Context& context) {
  const FleetState state = context.state();
  json::array hosts;
  for (const topology::HostMark& mark : state.topology.host_marks.value_or(std::vector<topology::HostMark>())) {
    hosts.push_back({{"name", printable(mark.name)}, {"drained", mark.drained}, {"maintenance", mark.maintenance}});
  }
  json::object groups;
  json::object clusters;
  for (const topology::Group& group : state.topology.groups)
    groups[group.name] = stored_settings_json(group.node_settings);
  for (const topology::Cluster& cluster : state.topology.clusters)
    clusters[cluster.name] = stored_settings_json(cluster.node_settings);
  return to_text(json::object{{"topology", topology_json(state)},
                              {"hosts", hosts},
                              {"group_settings", groups},
                              {"cluster_settings", clusters}});
}

}  // namespace redoubt::clusterd
