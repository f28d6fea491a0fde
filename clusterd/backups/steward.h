// Looks after one group's or cluster's backups: the schedule, the streams, jobs that ask for one, and the upkeep.
#pragma once

#include <map>
#include <set>

#include "clusterd/backups/recorder.h"
#include "clusterd/backups/round.h"
#include "clusterd/monitoring/backup_status.h"

namespace redoubt::clusterd::backups {

// What the topology asks for.
struct Wishes {
  Subject subject;
  std::vector<const topology::Group*> groups;
  std::optional<topology::BackupPolicy> policy;
  topology::JobId job;
};

class Steward {
 public:
  using EndJob = std::function<void(topology::EndBackupJob)>;

  // `status` is what the last daemon on duty said.
  Steward(Services& services, BackupStatus status, Millis verify_every, std::size_t& waiting_bytes, EndJob end_job);

  void tick(const Wishes& wishes);
  bool wind_down();  // Nothing is wished for any more. True once it has stored what it holds.

  BackupStatus status() const;
  std::optional<BackupProgress> progress() const;

 private:
  void load();
  void follow_streams(const Wishes& wishes);
  void begin_round(const Wishes& wishes);
  void end_round(const Result<Manifest>& manifest);
  void fail(const Error& why);
  void begin_upkeep(const topology::BackupPolicy& policy);
  void check_nothing_vanished(const Archive& archive);
  void learn(Archive archive);
  bool is_being_restored() const;
  void report(topology::ReportBackup::News news, std::string message) const;

  Services& services_;
  const Millis verify_every_;
  std::size_t& waiting_bytes_;
  const EndJob end_job_;
  Subject subject_;
  BackupStatus status_;
  std::optional<Archive> archive_;  // As last read.
  bool is_loading_ = false;
  std::map<topology::GroupId, Recorder> recorders_;

  std::unique_ptr<BackupRound> round_;
  topology::JobId job_;  // That the round, or the reading of the archive, is for.
  Instant round_began_;
  std::uint64_t expected_bytes_ = 0;
  Instant retry_at_;
  int failures_ = 0;

  std::vector<std::string> unverified_;  // The ids of manifests.
  bool in_upkeep_ = false;
  Instant next_upkeep_;
  Instant next_recheck_;  // Of what is known to be damaged.
  Lifetime lifetime_ = std::make_shared<bool>();
};

}  // namespace redoubt::clusterd::backups
