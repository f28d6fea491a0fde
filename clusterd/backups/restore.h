// Runs one restore job, on a thread of its own. It keeps nothing that matters: no step replaces a key unless the order
// says so, so another daemon can simply begin again. Destroying it abandons the restore.
#pragma once

#include "clusterd/backups/filler.h"
#include "clusterd/monitoring/backup_status.h"

namespace redoubt::clusterd::backups {

class Restore {
 public:
  using Done = std::function<void(Result<topology::BackupOutcome>)>;

  Restore(Services& services, const topology::Job& job, std::function<bool()> may_write, Done done);
  ~Restore();

  BackupProgress progress() const;

 private:
  struct Shared;
  class Run;

  // Whether a group has had a failover that can lose acknowledged writes, since the last call.
  bool may_have_lost_writes();

  Services& services_;
  const topology::Job job_;
  const Instant began_;
  Filler filler_;
  std::map<std::string, topology::Epoch> epochs_;
  std::shared_ptr<Shared> shared_;
  Lifetime lifetime_ = std::make_shared<bool>();
};

}  // namespace redoubt::clusterd::backups
