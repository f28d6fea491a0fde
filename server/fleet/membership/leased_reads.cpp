#include "server/fleet/membership/leased_reads.h"

#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"

namespace redoubt::server {
namespace {

// Scripts, searches and SORT's patterns reach other keys too, and EXEC tells of those that were watched.
bool reads_only_named_keys(const Command& command) {
  return command.has(Flag::kReadOnly) && !has_any(command.acl, Acl::kScripting | Acl::kSearch) &&
         command.name != "sort_ro";
}

}  // namespace

LeasedReads::LeasedReads(Dispatcher& dispatcher, Effects& effects, OutputHold& output_hold,
                         std::function<bool()> has_leases)
    : dispatcher_(dispatcher),
      effects_(effects),
      output_hold_(output_hold),
      of_slot_(kSlotCount),
      of_every_slot_(output_hold.open_ticket()),
      of_any_slot_(of_every_slot_) {
  effects.on_add = std::bind_front(&LeasedReads::note_write, this);
  dispatcher.may_answer_at_once = [this, has_leases = std::move(has_leases)](const Request& request) {
    const Client& client = request.client;
    if (!request.has(Flag::kReadOnly) || request.may_write() || !client.connected() || client.suspended()) return false;
    const bool may = has_leases() && shows_only_confirmed(request);
    answered_ += may ? 1 : 0;
    return may;
  };
}

LeasedReads::~LeasedReads() {
  effects_.on_add = nullptr;
  dispatcher_.may_answer_at_once = nullptr;
}

void LeasedReads::note_write(const Command* command, Argv effect) {
  if (command != nullptr && command->has(Flag::kPubSub)) return;
  of_any_slot_ = output_hold_.open_ticket();
  bool has_keys = false;
  const auto note = [&](const KeyUse& key) {
    has_keys = true;
    of_slot_[static_cast<std::size_t>(slot_of(key.name))] = of_any_slot_;
  };
  if (command != nullptr) command->for_each_key(effect, note);
  if (!has_keys) of_every_slot_ = of_any_slot_;
}

bool LeasedReads::shows_only_confirmed(const Request& request) const {
  const Ticket released = output_hold_.released();
  if (of_any_slot_ <= released) return true;
  if (of_every_slot_ > released || !reads_only_named_keys(request.command)) return false;
  bool has_keys = false;
  bool is_confirmed = true;
  request.for_each_key([&](const KeyUse& key) {
    has_keys = true;
    is_confirmed &= of_slot_[static_cast<std::size_t>(slot_of(key.name))] <= released;
  });
  return has_keys && is_confirmed;
}

}  // namespace redoubt::server
