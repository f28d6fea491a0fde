#include "server/core/output_hold.h"

#include <algorithm>

#include "common/net/event_loop.h"
#include "server/core/clients.h"
#include "server/core/dispatcher.h"
#include "server/core/effects.h"
#include "server/core/server.h"

namespace redoubt::server {
namespace {

Ticket after(Ticket ticket) { return Ticket{static_cast<std::uint64_t>(ticket) + 1}; }

}  // namespace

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

void OutputHold::close_held(Whom whom, Ticket up_to) { server_.clients().close_held(whom == Whom::kWriters, up_to); }

Ticket OutputHold::open_ticket() {
  // Posted, so that every client whose request is ready in this turn of the loop joins the batch.
  if (!std::exchange(ending_, true)) server_.loop().post([this] { end_batch(); });
  return after(ended_);
}

void OutputHold::end_batch() {
  // A long script lets the loop turn, while its own effects are still to come.
  if (server_.dispatcher().busy()) return server_.dispatcher().when_idle([this] { end_batch(); });
  ending_ = false;
  ended_ = after(ended_);
  const std::uint64_t effects = server_.effects().added();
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
  server_.clients().release_output(safe);
  advanced(safe);
}

}  // namespace redoubt::server
