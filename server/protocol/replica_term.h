// When a replica may confirm its primary's stream, and up to where. No clock, socket or disk.
// - A term covers one stretch of streaming on one connection, from one run of a primary in one epoch. Its owner
//   destroys it when the link breaks, the role changes or a command of the stream fails. Nothing is confirmed later.
// - A term begins only once the data is a whole copy: the stream was resumed, or a full copy has been installed.
// - A member of a group confirms a write only once its files hold it as well as its settings promise. Any other replica
//   confirms what it has applied, as in Redis.
#pragma once

#include <cstdint>
#include <optional>

#include "common/topology/ids.h"

namespace redoubt::server {

class ReplicaTerm {
 public:
  // What a member's confirmations name, so that none counts for another epoch or another run of this node.
  struct Signature {
    topology::Epoch epoch{};
    topology::RunId run;
  };
  // What some requests of the stream included.
  struct Applied {
    bool write = false;
    bool ping = false;
    bool ack_request = false;
  };
  struct Step {
    bool enters_epoch = false;  // The data now has all that the epoch began with, and so counts as that epoch's.
    bool confirms = false;
  };
  // Counts the runs of applied requests that included a write.
  enum class WriteCount : std::uint64_t {};

  // There is no signature outside a group.
  static ReplicaTerm after_copy(std::optional<Signature> signature);
  static ReplicaTerm after_resuming(std::optional<Signature> signature, topology::ReplOffset epoch_begins_at);

  const std::optional<Signature>& signature() const { return signature_; }

  // The data now stands at `end`.
  Step on_applied(const Applied& applied, topology::ReplOffset end);

  // Nothing if all that is applied may be confirmed now. Otherwise wait until the files hold it, give this count to
  // on_durable(), and confirm the offset at which the data stood when the wait began.
  std::optional<WriteCount> awaited_writes() const;
  void on_durable(WriteCount writes);
  // While this is true, confirm offset 0. That promises nothing, and tells the primary to send what follows the copy.
  bool awaits_copy_on_disk() const { return awaits_copy_on_disk_; }

 private:
  explicit ReplicaTerm(std::optional<Signature> signature) : signature_(std::move(signature)) {}

  std::optional<Signature> signature_;
  std::optional<topology::ReplOffset> epoch_begins_at_;
  bool has_confirmed_ = false;
  bool awaits_copy_on_disk_ = false;
  // Markers alone need no wait for the disk. Whatever came before this term counts as one write.
  std::uint64_t writes_ = 1;
  WriteCount durable_writes_{};
};

}  // namespace redoubt::server
