#include "clusterd/health/backup_findings.h"

#include <set>

#include "clusterd/api/json.h"
#include "clusterd/backups/archive.h"
#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd {
namespace {

constexpr Seconds kLongestBackupLag{30};
constexpr Seconds kLongestFailingLag{5};  // A failover takes less.
constexpr std::chrono::minutes kLeastBackupGrace{1};

struct BackedUp {
  backups::Subject subject;
  const topology::Group& first_group;
  const BackupStatus* status;
};

std::vector<BackedUp> backed_up_in(const FleetState& state) {
  std::vector<BackedUp> all;
  std::set<std::string_view> clusters;
  for (const topology::Group& group : state.topology.groups) {
    if (state.backups == nullptr || !group.backup || (!group.cluster.empty() && !clusters.insert(group.cluster).second))
      continue;
    const backups::Subject subject = backups::subject_of(state.topology, group);
    all.push_back({subject, group, state.backups->find(subject.id)});
  }
  return all;
}

Millis backup_age(const BackupStatus& status, UnixMillis now) {
  return std::max(now - status.last_backup.value_or(status.since), Millis(0));
}

// A snapshot takes time, so one is late only well after it is due.
Millis longest_backup_age(const topology::BackupPolicy& policy) {
  return policy.every + std::max<Millis>(policy.every / 2, kLeastBackupGrace);
}

void check_subject(const BackedUp& each, UnixMillis now, std::vector<Finding>& findings) {
  const BackupStatus& status = *each.status;
  const std::string title = each.subject.title();
  const auto add = [&](std::string_view code, std::string summary, std::string detail, std::string action) {
    findings.push_back({code, topology::Severity::kWarning, std::move(summary), std::move(detail), std::move(action),
                        each.first_group.name});
  };
  const std::string age = spoken(std::chrono::ceil<Seconds>(backup_age(status, now)));
  const std::string last = status.last_backup ? fmt::format("The last good one is {} old.", age) : "It has none yet.";
  if (!status.error.empty()) {
    add("backup_failing", fmt::format("Backups of {} are failing.", title),
        fmt::format("{} The cause: {}.", last, printable(status.error)), "Remove that cause. The daemon keeps trying.");
  } else if (backup_age(status, now) > longest_backup_age(*each.first_group.backup)) {
    add("backup_overdue", fmt::format("The backup of {} is overdue.", title), last,
        "Check that the destination is quick enough for this schedule.");
  }
  const Millis lag = status.lag(now).value_or(Millis(0));
  if (lag > (status.stream_error.empty() ? kLongestBackupLag : kLongestFailingLag)) {
    add("backup_behind",
        fmt::format("The continuous backup of {} is {} behind.", title, spoken(std::chrono::ceil<Seconds>(lag))),
        fmt::format("Later moments cannot be restored yet. The cause: {}.",
                    status.stream_error.empty() ? "the destination is slow, or a snapshot is awaited"
                                                : printable(status.stream_error)),
        "Remove that cause. The backup catches up by itself, or goes on from a new snapshot.");
  }
  if (status.damaged > 0) {
    add("backup_damaged",
        fmt::format("The backups of {} have {} that cannot be read.", title, counted(status.damaged, "object")),
        fmt::format("The first: {}. A new backup is taken if the latest is affected.", printable(status.damage)),
        "Run `redoubt backups list` to see what can be restored. Put the object or its key back. Nothing is pruned "
        "while an object under catalog/ cannot be read, so remove one that is lost for good.");
  }
  if (!status.upkeep_error.empty() && status.error.empty() && status.stream_error.empty()) {
    add("backup_upkeep_failing", fmt::format("The backups of {} cannot be verified or pruned.", title),
        fmt::format("The cause: {}.", printable(status.upkeep_error)),
        "Let the daemon list, read and delete at the destination.");
  }
}

}  // namespace

void check_backups(const FleetState& state, UnixMillis now, std::vector<Finding>& findings) {
  const std::vector<BackedUp> all = backed_up_in(state);
  if (all.empty()) return;
  const BackupOutlook& outlook = *state.backups;
  if (outlook.is_unattended) {
    return findings.push_back({"backups_unattended", topology::Severity::kWarning,
                               "No cluster daemon is taking backups.",
                               "Groups are set to be backed up, and no running daemon has a destination.",
                               "Set backup-to in the configuration of every cluster daemon, and restart them."});
  }
  if (!outlook.board.location.empty() && outlook.location != outlook.board.location) {
    findings.push_back(
        {"backup_destinations_differ", topology::Severity::kWarning,
         "The cluster daemons do not agree on where backups go.",
         fmt::format("They go to {}, and this daemon has {}.", printable(outlook.board.location),
                     outlook.location.empty() ? "no destination" : printable(outlook.location)),
         "Give every cluster daemon the same backup-to, so that any of them can take over and restore."});
  }
  for (const BackedUp& each : all) {
    if (each.status != nullptr) check_subject(each, now, findings);
  }
}

void add_backup_metrics(http::Exposition& out, const FleetState& state, UnixMillis now) {
  const auto seconds = [](Millis time) { return std::chrono::duration<double>(time).count(); };
  for (const auto& [subject, first_group, status] : backed_up_in(state)) {
    const std::string labels = http::label(subject.is_cluster ? "cluster" : "group", subject.name);
    out.add("backup_up", "Whether a daemon takes the backups, and its last attempt succeeded.", labels,
            !state.backups->is_unattended && (status == nullptr || status->error.empty()));
    out.add("backup_overdue_after_seconds", "The age at which the last backup counts as overdue.", labels,
            seconds(longest_backup_age(*first_group.backup)));
    if (status == nullptr) continue;
    out.add("backup_age_seconds", "Since the last good backup, or since the first was due.", labels,
            seconds(backup_age(*status, now)));
    out.add("backup_damaged_objects", "Stored objects that could not be read back.", labels, status->damaged);
    if (const std::optional<Millis> lag = status->lag(now))
      out.add("backup_lag_seconds", "How far the latest restorable moment lies back.", labels, seconds(*lag));
    if (status->verified_at)
      out.add("backup_verified_age_seconds", "Since every object was last read back.", labels,
              seconds(now - *status->verified_at));
  }
}

}  // namespace redoubt::clusterd
