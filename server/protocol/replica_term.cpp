#include "server/protocol/replica_term.h"

#include <utility>

namespace redoubt::server {

ReplicaTerm ReplicaTerm::after_copy(std::optional<Signature> signature) {
  ReplicaTerm term(std::move(signature));
  term.awaits_copy_on_disk_ = term.signature_.has_value();
  return term;
}

ReplicaTerm ReplicaTerm::after_resuming(std::optional<Signature> signature, topology::ReplOffset epoch_begins_at) {
  ReplicaTerm term(std::move(signature));
  if (term.signature_) term.epoch_begins_at_ = epoch_begins_at;
  return term;
}

ReplicaTerm::Step ReplicaTerm::on_applied(const Applied& applied, topology::ReplOffset end) {
  if (applied.write) ++writes_;
  const bool is_first = !std::exchange(has_confirmed_, true);
  const bool is_asked = applied.ack_request || (applied.ping && signature_);  // A group's markers are pings.
  const bool enters_epoch = epoch_begins_at_ && end >= *epoch_begins_at_;
  if (enters_epoch) epoch_begins_at_.reset();
  return {.enters_epoch = enters_epoch, .confirms = is_first || is_asked};
}

std::optional<ReplicaTerm::WriteCount> ReplicaTerm::awaited_writes() const {
  if (!signature_ || durable_writes_ == WriteCount{writes_}) return std::nullopt;
  return WriteCount{writes_};
}

void ReplicaTerm::on_durable(WriteCount writes) {
  durable_writes_ = writes;
  awaits_copy_on_disk_ = false;
}

}  // namespace redoubt::server
