#include "tests/sim/node/moves.h"

#include "tests/sim/node/primary.h"

namespace redoubt::sim {
namespace {

using server::MoveSource;
using server::MoveTarget;

// A key counts as one byte of the stream. Limits this small bring windows and slowed writers into play.
constexpr MoveSource::Limits kMoveLimits{.window = 3, .hold_lag = 1, .write_allowance = 3, .paused_backlog = 16};

}  // namespace

Outgoing::Outgoing(NodeProcess& node, Primary& primary, const MoveIntent& intent)
    : node_(node), primary_(primary), intent_(intent), source_(intent, kMoveLimits), fork_(node.world, node.host) {
  const Group& target = *std::ranges::find(node.view->others, intent.target, &Group::name);
  target_ = target.primary;
  socket_ = node.host.around.network.dial(node.host, target.primary_node().address, Purpose::kMove,
                                          [this](const Packet& packet) { receive(packet); });
}

void Outgoing::update(const MoveIntent& intent) {
  act(source_.on_intent(intent));
  send();
}

void Outgoing::on_write(std::size_t key) {
  if (!covers(key) || !source_.keeps_writes() || node_.world.sabotaged(Sabotage::kMoveLosesWrites)) return;
  writes_.emplace_back(MovedKey{key, node_.data.values[key]});
  act(source_.on_write(1));
  send();
}

bool Outgoing::postpones(const Command& command) const {
  if (!covers(command.key) || node_.world.sabotaged(Sabotage::kMoveWithoutHold)) return false;
  return source_.holds_slots() || (source_.slows_writers() && command.written);
}

void Outgoing::receive(const Packet& packet) {
  if (const auto* peer = std::get_if<Answered>(&packet)) {
    if ((*peer)->member() != target_) return act(source_.on_failure("another process answers"));
    socket_.send(MoveOffer{id()});
  } else if (const auto* ready = std::get_if<MoveReady>(&packet)) {
    act(source_.on_target_ready(ready->keeps_files));
  } else if (std::holds_alternative<MoveSave>(packet)) {
    act(source_.on_target_saved());
  } else if (const auto* progress = std::get_if<MoveProgress>(&packet)) {
    act(source_.on_confirmed(progress->bytes));
  } else if (const auto* end = std::get_if<MoveEndConfirmed>(&packet)) {
    target_position_ = end->position;
    act(source_.on_end_confirmed());
  } else {
    act(source_.on_failure("the link to the target broke"));
  }
  send();
}

void Outgoing::send() {
  const auto drain = [this](std::deque<Packet>& queue) {
    for (; !queue.empty() && source_.sendable(node_.now()) > 0; queue.pop_front()) {
      socket_.send(queue.front());
      if (&queue == &copy_) source_.on_copied(1);
      source_.on_sent(1, node_.now());
    }
  };
  if (source_.phase() == MoveSource::Phase::kCopying) {
    if (!copy_ready_) return;
    drain(copy_);
    if (!copy_.empty()) return;
    act(source_.on_copy_finished());
  }
  drain(writes_);
}

void Outgoing::act(MoveSource::Action action) {
  switch (action) {
    case MoveSource::Action::kNone:
      return;
    case MoveSource::Action::kStartCopy:
      for (std::size_t key = 0; key < kKeys; ++key) {
        if (covers(key) && node_.data.values[key] != 0) copy_.emplace_back(MovedKey{key, node_.data.values[key]});
      }
      return fork_.after(node_.world.up_to(Millis(150)), [this] {
        copy_ready_ = true;
        send();
      });
    case MoveSource::Action::kAskToSave:
      writes_.emplace_back(MoveSave{});
      return source_.on_save_asked(1);
    case MoveSource::Action::kSendEnd:
      node_.world.trace("holds the slots of move {}", number(id()));
      node_.world.on_delicate_step(node_.host);
      send();
      primary_.when_replicated([this, alive = std::weak_ptr(alive_)](Position) {
        if (!alive.expired()) act(source_.on_replicated());
      });
      return socket_.send(MoveEnd{});
    case MoveSource::Action::kCommit:
      petition_.emplace(node_, CommitMove{id(), target_position_});
      return;
    case MoveSource::Action::kAbort:
      socket_.close();
      petition_.emplace(node_, AbortMove{id(), source_.failure()});
      return;
  }
}

void Incoming::offer(Socket socket) {
  const MoveTarget::Actions actions = target_.on_stream_offered();
  if (!actions.accept) return;
  socket_ = std::move(socket);
  socket_.listen([this](const Packet& packet) {
    std::holds_alternative<Closed>(packet) ? act(target_.on_link_lost()) : input_.push_back(packet);
  });
  act(actions);
}

void Incoming::step() {
  if (target_.phase() != MoveTarget::Phase::kImporting || input_.empty()) return;
  const std::vector<Packet> input = std::exchange(input_, {});
  for (const Packet& packet : input) {
    if (const auto* moved = std::get_if<MovedKey>(&packet)) node_.data.set(moved->key, moved->value);
    if (std::holds_alternative<MoveSave>(packet)) act(target_.on_save_asked());
  }
  act(std::holds_alternative<MoveEnd>(input.back()) ? target_.on_end_marker() : target_.on_applied(input.size()));
}

void Incoming::act(MoveTarget::Actions actions) {
  if (actions.accept) {
    for (std::size_t key = 0; key < kKeys; ++key) {
      if (covers(key)) node_.data.set(key, 0);
    }
    socket_.send(MoveReady{.keeps_files = node_.world.chance(0.5)});
  }
  if (actions.confirm) socket_.send(MoveProgress{target_.confirmed()});
  if (actions.save) disks_.after(node_.world.up_to(Millis(100)), [this] { act(target_.on_saved()); });
  if (actions.confirm_saved) socket_.send(MoveSave{});
  if (actions.confirm_end) {
    node_.world.trace("confirms the end of move {}", number(intent_.id));
    node_.world.on_delicate_step(node_.host);
    socket_.send(MoveEndConfirmed{replicated_});
  }
  if (actions.await_replicas) {
    primary_.when_replicated([this, alive = std::weak_ptr(alive_)](Position position) {
      if (alive.expired()) return;
      replicated_ = position;
      act(target_.on_replicated());
    });
  }
  if (actions.abort) petition_.emplace(node_, AbortMove{intent_.id, target_.failure()});
}

}  // namespace redoubt::sim
