#include "server/fleet/cluster/incoming_move.h"

#include "common/base/log.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/dispatcher.h"
#include "server/features/memory/evictor.h"
#include "server/features/memory/memory_guard.h"
#include "server/fleet/cluster/key_ages.h"
#include "server/fleet/cluster/move_link.h"
#include "server/fleet/cluster/slot_drop.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

// Clients get their turn after this much of the stream.
constexpr std::size_t kBytesPerTurn = 128 * 1024;
constexpr Micros kRoomPoll{500};

}  // namespace

IncomingMove::IncomingMove(const MoveServices& services, ImportedDefinitions& imported, const Signal<>& arrived,
                           topology::MoveIntent intent, bool joining)
    : services_(services),
      imported_(imported),
      arrived_(arrived),
      intent_(std::move(intent)),
      joining_(joining),
      stepper_(services.loop, [this] { step(); }),
      room_wait_(services.loop),
      client_(services.clients, Origin::kStream) {}

void IncomingMove::offer(std::unique_ptr<net::Connection> link) {
  const MoveTarget::Actions actions = target_.on_stream_offered();
  if (!actions.accept) return;
  link_ = std::move(link);
  link_->start({.on_data = [this] { step(); },
                .on_close =
                    [this](const net::Disconnect&) {
                      link_lost_ = true;
                      step();
                    }});
  act(actions);
}

void IncomingMove::abandon(std::string reason) { act(target_.on_failure(std::move(reason))); }

void IncomingMove::step() {
  if (link_lost_) return act(target_.on_link_lost());
  if (target_.phase() == MoveTarget::Phase::kEnded) return check_disks();
  if (target_.phase() != MoveTarget::Phase::kImporting || services_.membership.is_switching_over()) return;
  const Result<bool> has_room = make_room();
  if (!has_room) return give_up(has_room.error());
  if (!*has_room) return room_wait_.after(kRoomPoll, [this] { step(); });
  // To subscribers these keys are not new.
  const std::uint32_t events = std::exchange(services_.databases.context().wanted_events, 0);
  const Status applied = apply_some();
  services_.databases.context().wanted_events = events;
  services_.evictor.make_room();  // This may have been the last of the stream.
  applied ? check_disks() : give_up(applied.error());
}

// Another attempt would end the same way.
void IncomingMove::give_up(const Error& cause) {
  hopeless_ = true;
  abandon(cause.message);
}

void IncomingMove::check_disks() {
  const Result<bool> saved = services_.disks.have_saved(save_);
  if (!saved) return give_up(saved.error());
  if (*saved) act(target_.on_saved());
}

// False while the group's own keys are being evicted. The stream waits for that, which holds the source back.
Result<bool> IncomingMove::make_room() {
  Evictor& evictor = services_.evictor;
  if (!evictor.make_room()) return error("group {} reached its maxmemory of {} bytes", intent_.target, evictor.limit());
  TRY(services_.memory_guard.check_room());
  return !evictor.over_limit();
}

Status IncomingMove::apply_some() {
  std::size_t applied = 0;
  bool ended = false;
  while (applied < kBytesPerTurn && !ended) {
    arguments_.clear();
    const std::size_t size = TRY(parser_.parse(link_->input().view(), arguments_, resp::kNoLimits));
    if (size == 0) break;
    if (arguments_.empty()) return error("the stream holds an empty request");
    ended = arguments_.front() == kMoveEnd;
    if (!ended) {
      const bool asks_to_save = arguments_.size() == 2 && arguments_[0] == "PING" && arguments_[1] == kMoveSave;
      if (asks_to_save) act(target_.on_save_asked());
      if (!asks_to_save) TRY(apply(arguments_));
      applied += size;
    }
    link_->input().consume(size);
  }
  if (applied >= kBytesPerTurn) stepper_.soon();
  // Told of the end first, the decisions wait for the replicas once instead of twice.
  act(ended ? target_.on_end_marker() : target_.on_applied(applied));
  if (ended) arrived_();
  return {};
}

Status IncomingMove::apply(resp::Argv command) {
  if (command.size() == 2 && command[0] == "PING" && KeyAges::is_encoded_in(command[1])) {
    KeyAges::apply(command[1], services_.databases[0].table(), services_.databases.context().clock);
    return {};
  }
  unsaved_ = true;
  Status status;
  const auto execute = [&] {
    if (services_.dispatcher.execute(client_, command) == Dispatcher::Outcome::kAnswered) return;
    const std::string_view reply = client_.output().view();
    status = error("the target could not apply {}: {}", command.front(), reply.substr(0, reply.find('\r')));
  };
  const bool may_define = joining_ && (command.front() == "FUNCTION" || command.front() == "PING");
  may_define ? imported_.record(execute) : execute();
  client_.output().clear();
  return status;
}

void IncomingMove::await_replicas() {
  services_.membership.when_replicated([this, alive = std::weak_ptr(alive_)](topology::Position position) {
    if (alive.expired()) return;
    replicated_ = position;
    if (!target_.holds_slots()) return act(target_.on_replicated());
    // Under `appendfsync always` the replicas have synced before confirming. This node must have too.
    services_.persistence.when_durable([this, alive] {
      if (alive.expired()) return;
      check_disks();
      act(target_.on_replicated());
    });
  });
}

void IncomingMove::act(MoveTarget::Actions actions) {
  if (actions.accept) {
    log::info("Move {}: receiving {} slots from group {}", number(intent_.id), intent_.slots.size(), intent_.source);
    drop_slots(services_, intent_.slots);
    if (joining_) imported_.remove();
    link_->write(fmt::format("+{}\r\n", services_.disks.keep_files() ? kMoveReadyToSave : kMoveReady));
  }
  if (actions.confirm) link_->write(fmt::format(":{}\r\n", target_.confirmed()));
  if (actions.save && save_) services_.disks.ask_again(*save_);
  if (actions.save && !save_) {
    save_ = services_.disks.ask_to_save();
    unsaved_ = false;
  }
  if (actions.confirm_saved) link_->write(fmt::format("+{}\r\n", kMoveSaved));
  if (actions.confirm_end) {
    link_->write(fmt::format("*2\r\n:{}\r\n:{}\r\n", number(replicated_.epoch), number(replicated_.offset)));
  }
  if (actions.await_replicas) await_replicas();
  if (actions.abort) {
    log::warn("Move {} cannot go on: {}", number(intent_.id), target_.failure());
    // Left open, so that the source does not report a broken link ahead of the true reason.
    if (link_) link_->pause_reading();
    proposal_ = services_.membership.keep_proposing(topology::AbortMove{intent_.id, target_.failure(), hopeless_});
  }
}

}  // namespace redoubt::server
