// Passes one group's snapshot from its primary to the destination, holding a few megabytes of it at a time.
// The node is asked only once the destination has agreed to take it. It is asked again through a failover.
#pragma once

#include "clusterd/backups/tap_link.h"

namespace redoubt::clusterd::backups {

class SnapshotUpload {
 public:
  using Done = std::function<void(Result<Snapshot>)>;  // May destroy this.

  SnapshotUpload(Services& services, std::string group, std::string object, Done done);
  ~SnapshotUpload();

  std::uint64_t bytes() const { return snapshot_.bytes; }

 private:
  struct Sink;

  void begin();
  void ask();
  void on_record(const backup::Record& record);
  void pass_on(bool is_last);
  void retry(const Error& why);
  void abandon();
  void finish(Result<Snapshot> outcome);

  Services& services_;
  const std::string group_;
  const Done done_;
  const Pool::Lane lane_;
  Snapshot snapshot_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<TapLink> tap_;
  std::string gathered_;
  std::size_t pieces_waiting_ = 0;
  int copies_ = 0;
  std::optional<Instant> failing_since_;
  net::Timer pause_;
  Lifetime attempt_;
};

}  // namespace redoubt::clusterd::backups
