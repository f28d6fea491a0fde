// Changes that concern backups: their setting, their jobs, and the events that lead to a restore.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft;

// Names a group outside any cluster, or a cluster. Without a policy its backups stop, and those that exist are kept.
struct SetBackup {
  std::string group;
  std::string cluster;
  std::optional<BackupPolicy> policy;
};
REDOUBT_RECORD(SetBackup, group, cluster, policy)

// A backup of the job's group or cluster, or a restore into it.
struct StartBackupJob {
  Job job;
};
REDOUBT_RECORD(StartBackupJob, job)

struct EndBackupJob {
  JobId id;
  std::string error;  // Empty if it succeeded.
  BackupOutcome outcome;
};
REDOUBT_RECORD(EndBackupJob, id, error, outcome)

// From clusterd, for the history.
struct ReportBackup {
  enum class News { kTaken, kFailed, kGap, kDamaged };
  BOOST_DESCRIBE_NESTED_ENUM(News, kTaken, kFailed, kGap, kDamaged)

  std::string group;
  std::string cluster;
  News news = News::kTaken;
  std::string message;
};
REDOUBT_RECORD(ReportBackup, group, cluster, news, message)

// From a primary. It changes nothing if that flush is on record.
struct ReportFlush {
  std::string group;
  UnixMillis at;  // In the group's stream, every earlier write has an earlier time.
  std::string command;
  std::string user;
  std::string client;
  std::uint64_t keys = 0;
  std::uint64_t later = 0;  // How many more followed before this one could be reported.
};
REDOUBT_RECORD(ReportFlush, group, at, command, user, client, keys, later)

Verdict edit(Draft& draft, const SetBackup& change);
Verdict edit(Draft& draft, const StartBackupJob& change);
Verdict edit(Draft& draft, const EndBackupJob& change);
Verdict edit(Draft& draft, const ReportBackup& change);
Verdict edit(Draft& draft, const ReportFlush& change);

// Every change above; change.h adds them to Change.
using BackupChanges = std::variant<SetBackup, StartBackupJob, EndBackupJob, ReportBackup, ReportFlush>;

const std::optional<BackupPolicy>& backup_of(const Topology& topology, const Cluster& cluster);
// Gives the groups of a new cluster one policy, which promises as much as any of theirs did.
void share_backup(Draft& draft, const Cluster& cluster);
std::string backup_job_summary(const Job& job);  // Such as "Back up group shop".
std::string utc_text(UnixMillis time);           // "2027-03-01 14:02:00.000 UTC".

}  // namespace redoubt::topology
