// Everything that a daemon does about backups. While it has the duty, it follows the topology's settings and jobs.
// Any daemon with a destination can read the catalog, and every daemon knows how the backups are doing.
#pragma once

#include <functional>
#include <memory>

#include "clusterd/backups/archive.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/jobs/runner.h"
#include "clusterd/monitoring/backup_status.h"
#include "clusterd/storage/object_store.h"
#include "common/net/machine.h"

namespace redoubt::clusterd::backups {

class Backups {
 public:
  // Throws StartupError if the destination's settings are wrong.
  Backups(const net::Machine& machine, Fleet& fleet, NodeLinks& links, const Destination& destination,
          Millis verify_every, std::function<std::string()> describe_fleet);
  ~Backups();

  const BackupOutlook& outlook() const;
  bool has_destination() const { return !outlook().location.empty(); }
  JobProgress progress(const topology::Job& job) const;
  // These need a destination.
  bool encrypts() const;
  void read_catalog(std::function<void(Result<std::vector<Archive>>)> done);
  // Reads the archive's damaged objects again, and clears the record of those that are sound now.
  void recheck(const Archive& archive, std::function<void(Status)> done);
  void read_object(const std::string& name, std::function<void(Result<std::string>)> done);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace redoubt::clusterd::backups
