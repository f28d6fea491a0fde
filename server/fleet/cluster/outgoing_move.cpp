#include "server/fleet/cluster/outgoing_move.h"

#include "common/base/check.h"
#include "common/base/log.h"
#include "common/resp/value.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/cluster/move_link.h"
#include "server/fleet/cluster/slot_copy.h"
#include "server/fleet/cluster/slot_drop.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

using Action = MoveSource::Action;
using Type = resp::Value::Type;

constexpr std::size_t kPieceBytes = 64 * 1024;

}  // namespace

void OutgoingMove::Queue::append(std::string_view bytes) {
  if (pieces_.empty() || pieces_.back().size() >= kPieceBytes) pieces_.emplace_back();
  pieces_.back().append(bytes);
  size_ += bytes.size();
}

std::string_view OutgoingMove::Queue::front() const {
  return pieces_.empty() ? std::string_view() : std::string_view(pieces_.front()).substr(consumed_);
}

void OutgoingMove::Queue::consume(std::size_t count) {
  size_ -= count;
  if ((consumed_ += count) < pieces_.front().size()) return;
  pieces_.pop_front();
  consumed_ = 0;
}

OutgoingMove::OutgoingMove(const MoveServices& services, topology::MoveIntent intent, const MapShard& target)
    : services_(services),
      intent_(std::move(intent)),
      mask_(mask_of(intent_.slots)),
      target_is_joining_(target.slots.empty()),
      source_(intent_),
      stepper_(services.loop, [this] { step(); }),
      pacer_(services.loop) {
  log::info("Move {}: sending {} slots to group {}", number(id()), intent_.slots.size(), intent_.target);
  handshake_ = control::Handshake::dial(
      services.loop, target.primary().address, kMovePurpose, services.membership.credentials(),
      [this, expected = target.primary().member](auto link) { opened(std::move(link), expected); });
  services_.membership.report_moves({source_.report()});
}

OutgoingMove::~OutgoingMove() {
  services_.effects.remove_sink(*this);
  services_.databases.context().frozen_slots.reset();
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
    writes_.append(effect.request);
    act(source_.on_write(effect.request.size()));
    if (!copy_) stepper_.soon();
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

void OutgoingMove::follow_copy() {
  const std::optional<Status> outcome = copy_ && preamble_.size() == 0 ? copy_->outcome() : std::nullopt;
  if (!outcome) return;
  copy_.reset();
  if (!outcome->ok()) return abandon("the copy failed: " + outcome->error().message);
  share_definitions(writes_);
  act(source_.on_copy_finished());
}

void OutgoingMove::send() {
  const Instant now = services_.loop.now();
  while (link_) {
    Queue* queue = preamble_.size() > 0 ? &preamble_ : copy_ ? nullptr : &writes_;
    const std::string_view bytes =
        (queue != nullptr ? queue->front() : copy_->bytes()).substr(0, source_.sendable(now));
    if (bytes.empty()) break;
    link_->write(bytes);
    if (queue == nullptr) source_.on_copied(bytes.size());
    source_.on_sent(bytes.size(), now);
    queue != nullptr ? queue->consume(bytes.size()) : copy_->consume(bytes.size());
  }
  if (const std::optional<Instant> next = source_.next_send(now)) pacer_.at(*next, [this] { step(); });
}

// Clients do not know of a group with no slots, so what they define meanwhile has to be passed on too.
void OutgoingMove::share_definitions(Queue& queue) {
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
      copy_ = std::make_unique<SlotCopy>(services_.threads, services_.persistence.codecs(),
                                         services_.databases[0].table(), intent_.slots, [this] { step(); });
      return;
    case Action::kAskToSave: {
      const std::string question = resp::encode_request({"PING", kMoveSave});
      writes_.append(question);
      source_.on_save_asked(question.size());
      return stepper_.soon();
    }
    case Action::kSendEnd:
      services_.databases.context().frozen_slots = mask_;
      share_definitions(writes_);
      send();
      REDOUBT_CHECK(!copy_ && preamble_.size() == 0 && writes_.size() == 0);  // Nothing may follow the end marker.
      link_->write(resp::encode_request({kMoveEnd}));
      services_.membership.when_replicated([this, alive = std::weak_ptr(alive_)](topology::Position) {
        if (!alive.expired()) act(source_.on_replicated());
      });
      return services_.membership.report_moves({source_.report()});
    case Action::kCommit:
      proposal_ = services_.membership.keep_proposing(topology::CommitMove{id(), target_position_});
      return;
    case Action::kAbort:
      log::warn("Move {} cannot go on: {}", number(id()), source_.failure());
      // An open link stays so, or the target would report a broken one ahead of the true reason.
      handshake_.reset();
      copy_.reset();
      preamble_ = writes_ = {};
      proposal_ = services_.membership.keep_proposing(topology::AbortMove{id(), source_.failure()});
      return services_.dispatcher.reconsider();
  }
}

}  // namespace redoubt::server
