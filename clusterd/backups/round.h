// Takes one backup: the users, each group's snapshot, and last the manifest that makes them count.
#pragma once

#include <list>

#include "clusterd/backups/snapshot_upload.h"

namespace redoubt::clusterd::backups {

class BackupRound {
 public:
  using Done = std::function<void(Result<Manifest>)>;  // May destroy this.

  // With `only`, it takes just those groups' snapshots, to begin their streams.
  BackupRound(Services& services, const Subject& subject, std::optional<std::vector<std::string>> only, Done done);
  ~BackupRound();

  std::uint64_t bytes() const;
  SlotSet slots() const { return SlotSet::all() - manifest_.unclaimed(); }

 private:
  void begin();
  void advance();
  Status claim_the_rest();
  void publish();
  void finish(Result<Manifest> outcome);

  Services& services_;
  const bool is_whole_;
  const Done done_;
  Manifest manifest_;
  std::vector<std::string> groups_left_;
  std::list<SnapshotUpload> uploads_;
  std::size_t objects_ = 0;
  int extra_turns_ = 0;
  bool may_be_published_ = false;
  net::Timer pause_;
  Lifetime lifetime_ = std::make_shared<bool>();
};

}  // namespace redoubt::clusterd::backups
