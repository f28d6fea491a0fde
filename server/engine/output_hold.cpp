#include "server/engine/output_hold.h"

#include <algorithm>

#include "server/engine/clients.h"
#include "server/engine/effects.h"

namespace redoubt::server {
namespace {

// A distant replica must not make every batch wait for a whole round trip.
constexpr Micros kLongestLinger{500};

Ticket after(Ticket ticket) { return Ticket{static_cast<std::uint64_t>(ticket) + 1}; }

}  // namespace

OutputHold::OutputHold(net::Scheduler& scheduler, const Effects& effects, Clients& clients)
    : scheduler_(scheduler), effects_(effects), clients_(clients), linger_timer_(scheduler) {}

void OutputHold::add(OutputHolder& holder) {
  if (std::ranges::find(holders_, &holder, &Holding::holder) == holders_.end()) holders_.push_back({&holder, ended_});
}

void OutputHold::remove(OutputHolder& holder) {
  std::erase_if(holders_, [&](const Holding& holding) { return holding.holder == &holder; });
  release();
}

void OutputHold::confirm(OutputHolder& holder, Ticket ticket) {
  const auto holding = std::ranges::find(holders_, &holder, &Holding::holder);
  if (holding == holders_.end() || ticket <= holding->confirmed) return;
  REDOUBT_CHECK(ticket <= ended_);
  holding->confirmed = ticket;
  release();
}

void OutputHold::close_writers(Ticket up_to) { clients_.close_writers(up_to); }

Ticket OutputHold::open_ticket() {
  // Posted, so that every client whose request is ready in this turn of the loop joins the batch.
  if (!std::exchange(ending_, true)) scheduler_.post([this] { end_batch_when_due(); });
  return after(ended_);
}

void OutputHold::end_batch_when_due() {
  lingering_ = released_ < ended_ && scheduler_.now() < linger_until_;
  if (!lingering_) return end_batch();
  // A timer left from an earlier batch is early, and sets itself again: that saves a system call for most batches.
  if (linger_timer_.pending()) return;
  linger_timer_.at(linger_until_, [this] {
    if (lingering_) end_batch_when_due();
  });
}

void OutputHold::end_batch() {
  ending_ = false;
  ended_ = after(ended_);
  if (active()) linger_until_ = scheduler_.now() + kLongestLinger;
  const std::uint64_t effects = effects_.added();
  const Batch batch{.ticket = ended_, .wrote = std::exchange(effects_before_, effects) != effects};
  for (std::size_t i = holders_.size(); i-- > 0;) {
    if (i < holders_.size()) holders_[i].holder->on_batch(batch);
  }
  batch_ended(batch);
  release();
}

void OutputHold::release() {
  Ticket safe = ended_;
  for (const Holding& holding : holders_) safe = std::min(safe, holding.confirmed);
  if (safe <= released_) return;
  released_ = safe;
  if (released_ == ended_ && std::exchange(lingering_, false)) scheduler_.post([this] { end_batch(); });
  clients_.release_output(safe);
  advanced(safe);
}

}  // namespace redoubt::server
