#include "server/fleet/cluster/outgoing_move.h"

#include "common/base/check.h"
#include "common/base/log.h"
#include "common/resp/value.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/dispatcher.h"
#include "server/features/memory/evictor.h"
#include "server/fleet/cluster/move_link.h"
#include "server/fleet/cluster/slot_copy.h"
#include "server/fleet/cluster/slot_drop.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

using Action = MoveSource::Action;
using Type = resp::Value::Type;

}  // namespace

OutgoingMove::OutgoingMove(const MoveServices& services, topology::MoveIntent intent, const MapShard& target,
                           std::function<void()> on_hold)
    : services_(services),
      intent_(std::move(intent)),
      mask_(mask_of(intent_.slots)),
      target_is_joining_(target.slots.empty()),
      on_hold_(std::move(on_hold)),
      source_(intent_),
      stepper_(services.loop, [this] { step(); }),
      pacer_(services.loop) {
  log::info("Move {}: sending {} slots to group {}", number(id()), intent_.slots.size(), intent_.target);
  handshake_ = control::Handshake::dial(
      services.loop, target.primary().address, kMovePurpose, services.membership.credentials(),
      [this, expected = target.primary().member](auto link) { opened(std::move(link), expected); });
}

OutgoingMove::~OutgoingMove() {
  services_.effects.remove_sink(*this);
  services_.databases.context().frozen_slots &= ~mask_;
}

void OutgoingMove::update(const topology::MoveIntent& intent) {
  intent_ = intent;
  stepper_.soon();
}

void OutgoingMove::tick() { act(source_.on_tick()); }

void OutgoingMove::abandon(std::string reason) { act(source_.on_failure(std::move(reason))); }

void OutgoingMove::on_effects(std::span<const Effect> unit, const Client*) {
  for (const Effect& effect : unit) {
    if (!effect.slot || effect.db > 0 || !covers(*effect.slot) || !source_.keeps_writes()) continue;
    writes_.add(*effect.slot, effect.request);
    act(source_.on_write(effect.request.size()));
    stepper_.soon();
  }
  writers_waiting_ = writers_waiting_ || source_.slows_writers();
}

void OutgoingMove::opened(Result<control::Handshake::Opened, net::Disconnect> link, const topology::Member& expected) {
  if (!link) return abandon("the source cannot reach the target: " + link.error().message);
  if (link->peer.member() != expected) return abandon("another process answers at the target's address");
  link_ = std::move(link->connection);
  link_->start({.on_data = [this] { step(); },
                .on_close =
                    [this](const net::Disconnect& end) {
                      link_failure_ = "the link to the target broke: " + end.message;
                      step();
                    }});
  link_->write(resp::encode_request({kMoveOffer, std::to_string(number(id()))}));
}

// Runs only between commands, so the copy and the end marker never fall inside a transaction or a script.
void OutgoingMove::step() {
  REDOUBT_CHECK(!services_.dispatcher.busy());
  act(source_.on_intent(intent_));
  read_replies();
  if (link_failure_) abandon(*link_failure_);
  send();
  follow_copy();
  send();
  if (writers_waiting_ && !source_.slows_writers()) {
    writers_waiting_ = false;
    services_.dispatcher.reconsider();
  }
}

void OutgoingMove::read_replies() {
  while (link_) {
    const Result<std::optional<resp::Value>> reply = resp::take_value(link_->input());
    if (!reply) return abandon("the target's reply makes no sense: " + reply.error().message);
    if (!*reply) return;
    handle(**reply);
  }
}

void OutgoingMove::handle(const resp::Value& reply) {
  if (reply.type == Type::kSimple && reply.text == kMoveSaved) return act(source_.on_target_saved());
  if (reply.type == Type::kSimple) return act(source_.on_target_ready(reply.text == kMoveReadyToSave));
  if (reply.type == Type::kInteger) return act(source_.on_confirmed(static_cast<std::uint64_t>(reply.integer)));
  if (reply.type != Type::kArray || reply.items.size() != 2) return abandon("the target refused: " + reply.text);
  target_position_ = {static_cast<topology::Epoch>(reply.items[0].integer),
                      static_cast<topology::ReplOffset>(reply.items[1].integer)};
  act(source_.on_end_confirmed());
}

void OutgoingMove::start_copy(const SlotSet& slots) {
  copy_.reset();
  const bool is_cache = services_.evictor.policy_name() != "noeviction";
  copy_ =
      std::make_unique<SlotCopy>(services_.threads, services_.persistence.codecs(), services_.databases[0].table(),
                                 slots, is_cache ? &services_.databases.context().clock : nullptr, [this] { step(); });
}

void OutgoingMove::follow_copy() {
  const std::optional<Status> outcome = copy_ && preamble_.size() == 0 ? copy_->outcome() : std::nullopt;
  if (!outcome) return;
  copy_.reset();
  if (!outcome->ok()) return abandon("the copy failed: " + outcome->error().message);
  writes_.release_below(kSlotCount);
  share_definitions(writes_.ready);
  act(source_.on_copy_finished());
}

// The target has nothing yet of the slots beyond a boundary, so a newer copy of them can stand in for their writes.
void OutgoingMove::pass_boundary() {
  const std::optional<std::size_t> boundary = copy_ ? copy_->boundary() : std::nullopt;
  if (!boundary) return;
  writes_.release_below(*boundary);
  if (!source_.renews_copy(writes_.waiting_bytes())) return;
  source_.on_writes_discarded(writes_.waiting_bytes());
  writes_.discard_waiting();
  start_copy(intent_.slots - SlotSet::range(0, *boundary - 1));
}

// The copy goes first, or writers could keep it from ever ending. The two take turns only between commands.
void OutgoingMove::send() {
  const Instant now = services_.loop.now();
  do {
    pass_boundary();
  } while (link_ && (send_copy(now) || send_writes()));
  if (const std::optional<Instant> next = copy_ ? source_.next_send(now) : std::nullopt) {
    pacer_.at(*next, [this] { step(); });
  }
}

bool OutgoingMove::send_copy(Instant now) {
  if (!copy_ || writes_.ready.is_mid_piece()) return false;
  const bool is_preamble = preamble_.size() > 0;
  const std::uint64_t most = source_.sendable(now, copy_->is_mid_frame() ? writes_.ready.size() : 0);
  const std::string_view bytes = (is_preamble ? preamble_.front() : copy_->bytes()).substr(0, most);
  if (bytes.empty()) return false;
  link_->write(bytes);
  if (!is_preamble) source_.on_copied(bytes.size());
  source_.on_sent(bytes.size(), now);
  is_preamble ? preamble_.consume(bytes.size()) : copy_->consume(bytes.size());
  return true;
}

bool OutgoingMove::send_writes() {
  const std::string_view bytes = writes_.ready.front().substr(0, source_.room());
  if (bytes.empty() || (copy_ && copy_->is_mid_frame())) return false;
  link_->write(bytes);
  source_.on_writes_sent(bytes.size());
  writes_.ready.consume(bytes.size());
  return true;
}

// Clients do not know of a group with no slots, so what they define meanwhile has to be passed on too.
void OutgoingMove::share_definitions(RequestQueue& queue) {
  if (!target_is_joining_) return;
  const std::string changes = definitions_.take_changes(services_.definitions);
  if (changes.empty()) return;
  queue.append(changes);
  source_.on_copied(changes.size());
}

void OutgoingMove::act(Action action) {
  switch (action) {
    case Action::kNone:
      return;
    case Action::kStartCopy:
      share_definitions(preamble_);
      services_.effects.add_sink(*this);
      return start_copy(intent_.slots);
    case Action::kAskToSave: {
      const std::string question = resp::encode_request({"PING", kMoveSave});
      writes_.ready.append(question);
      source_.on_save_asked(question.size());
      return stepper_.soon();
    }
    case Action::kSendEnd:
      services_.databases.context().frozen_slots |= mask_;
      share_definitions(writes_.ready);
      send();
      // Nothing may follow the end marker.
      REDOUBT_CHECK(!copy_ && preamble_.size() == 0 && writes_.ready.size() == 0 && writes_.waiting_bytes() == 0);
      link_->write(resp::encode_request({kMoveEnd}));
      services_.membership.when_replicated([this, alive = std::weak_ptr(alive_)](topology::Position) {
        if (!alive.expired()) act(source_.on_replicated());
      });
      return on_hold_();
    case Action::kCommit:
      proposal_ = services_.membership.keep_proposing(topology::CommitMove{id(), target_position_});
      return;
    case Action::kAbort:
      log::warn("Move {} cannot go on: {}", number(id()), source_.failure());
      // An open link stays so, or the target would report a broken one ahead of the true reason.
      handshake_.reset();
      copy_.reset();
      preamble_ = {};
      writes_ = {};
      proposal_ = services_.membership.keep_proposing(topology::AbortMove{id(), source_.failure()});
      return services_.dispatcher.reconsider();
  }
}

}  // namespace redoubt::server
