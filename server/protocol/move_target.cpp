#include "server/protocol/move_target.h"

#include <utility>

#include "common/base/check.h"

namespace redoubt::server {

MoveTarget::Actions MoveTarget::on_stream_offered() {
  if (phase_ != Phase::kAwaitingStream) return {};
  enter(Phase::kImporting);
  return {.accept = true};
}

MoveTarget::Actions MoveTarget::on_applied(std::uint64_t bytes) {
  if (phase_ != Phase::kImporting) return {};
  applied_ += bytes;
  return {.await_replicas = start_waiting()};
}

MoveTarget::Actions MoveTarget::on_save_asked() {
  if (phase_ != Phase::kImporting || save_ == Save::kDone) return {};
  save_ = Save::kRunning;
  return {.save = true};
}

MoveTarget::Actions MoveTarget::on_saved() {
  if (phase_ != Phase::kImporting || save_ != Save::kRunning) return {};
  save_ = Save::kDone;
  return {.confirm_saved = true};
}

MoveTarget::Actions MoveTarget::on_end_marker() {
  if (phase_ != Phase::kImporting) return {};
  enter(Phase::kEnded);
  held_ = true;
  return {.await_replicas = start_waiting()};
}

MoveTarget::Actions MoveTarget::on_replicated() {
  if (!std::exchange(waiting_, false) || phase_ == Phase::kAborting) return {};
  REDOUBT_CHECK(confirmed_ <= awaited_ && awaited_ <= applied_);
  confirmed_ = awaited_;
  if (!awaited_end_) return {.confirm = true, .await_replicas = start_waiting()};
  enter(Phase::kConfirmed);
  return {.confirm_end = true};
}

MoveTarget::Actions MoveTarget::on_link_lost() {
  // The source has what it needs to commit; if it never got it, it asks for the abort itself.
  if (phase_ == Phase::kConfirmed) return {};
  return on_failure("the link from the source broke");
}

MoveTarget::Actions MoveTarget::on_failure(std::string reason) {
  if (phase_ == Phase::kAborting) return {};
  enter(Phase::kAborting);
  failure_ = std::move(reason);
  return {.abort = true};
}

void MoveTarget::enter(Phase next) {
  REDOUBT_CHECK(next > phase_);
  REDOUBT_CHECK(next != Phase::kConfirmed || (held_ && confirmed_ == applied_));
  phase_ = next;
}

bool MoveTarget::start_waiting() {
  if (waiting_ || (applied_ == confirmed_ && phase_ != Phase::kEnded)) return false;
  waiting_ = true;
  awaited_ = applied_;
  awaited_end_ = phase_ == Phase::kEnded;
  return true;
}

}  // namespace redoubt::server
