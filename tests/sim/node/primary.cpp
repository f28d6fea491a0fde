#include "tests/sim/node/primary.h"

namespace redoubt::sim {

Primary::Primary(NodeProcess& node)
    : node_(node),
      data_(node.data),
      term_(view_for_term(), *this, node.now()),
      ticker_(node.world, node.host),
      last_ping_(node.now()) {
  follow_moves();
  tick();
}

NodeView Primary::view_for_term() const {
  NodeView view = *node_.view;
  if (node_.world.sabotaged(Sabotage::kIgnoreMinInSync)) view.group->settings.min_in_sync = 1;
  return view;
}

void Primary::on_view() {
  term_.on_view(view_for_term(), node_.now());
  follow_moves();
}

void Primary::tick() {
  ticker_.after(term_.tick_period(), [this] { tick(); });
  for (const auto& [sentinel, when] : node_.sentinels_heard) term_.on_sentinel_heard(sentinel, when);
  term_.on_tick(node_.now());
  if (term_.is_switching_over() || node_.now() - last_ping_ < Seconds(1)) return;
  last_ping_ = node_.now();
  data_.write_marker();
}

void Primary::on_ack(Feed& feed, const Ack& ack) {
  feed.state = Feed::State::kOnline;
  term_.on_confirmation({feed.member, ack.epoch, ack.offset}, node_.now());
}

void Primary::when_replicated(std::function<void(Position)> done) {
  barriers_.push_back({term_.write_barrier(), std::move(done)});
}

bool Primary::owns(std::size_t key) const {
  if (!node_.view->cluster) return node_.world.scenario.groups == 1;
  return node_.view->cluster->find_shard(node_.group().name)->slots.contains(slot_of_key(key));
}

std::vector<MoveReport> Primary::move_reports() const {
  return outgoing_ ? std::vector{outgoing_->state().report()} : std::vector<MoveReport>();
}

void Primary::act() {
  for (Feed& feed : node_.feeds) {
    if (feed.state == Feed::State::kWaiting && feed.request) answer(feed);
  }
  settle_slots();
  run_commands();
  while (!barriers_.empty() && term_.has_passed(barriers_.front().offset)) {
    const Barrier passed = std::move(barriers_.front());
    barriers_.pop_front();
    passed.done({data_.position().epoch, passed.offset});
  }
  if (request_sent_ != term_.request_number()) send_request();
  release();
  flush();
}

void Primary::follow_moves() {
  const MoveIntent* out = move_from(node_.view->moves, node_.group().name);
  const MoveIntent* in = move_to(node_.view->moves, node_.group().name);
  if (outgoing_ && (out == nullptr || out->id != outgoing_->id())) outgoing_.reset();
  if (out != nullptr && !outgoing_) outgoing_ = std::make_unique<Outgoing>(node_, *this, *out);
  if (outgoing_) outgoing_->update(*out);
  if (incoming_ && (in == nullptr || in->id != incoming_->intent().id)) incoming_.reset();
  if (in != nullptr && !incoming_) incoming_ = std::make_unique<Incoming>(node_, *this, *in);
}

void Primary::settle_slots() {
  if (!node_.view->cluster || term_.is_switching_over()) return;
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (data_.values[key] != 0 && !owns(key) && !(incoming_ && incoming_->covers(key))) data_.set(key, 0);
  }
  if (!incoming_) return;
  node_.offers.remove_if([&](Offer& offer) {
    if (offer.id != incoming_->intent().id) return false;
    const Group& source = *std::ranges::find(node_.view->others, incoming_->intent().source, &Group::name);
    if (offer.source == source.primary) incoming_->offer(std::move(offer.socket));
    return true;
  });
  incoming_->step();
}

void Primary::run_commands() {
  const std::size_t before = held_.size();
  for (Command& command : std::exchange(arrived_, {})) {
    if (!try_to_run(command)) arrived_.push_back(std::move(command));
  }
  if (held_.size() != before) term_.on_batch_end(std::exchange(open_batch_, successor(open_batch_)), node_.now());
}

// False if it has to wait.
bool Primary::try_to_run(Command& command) {
  using Access = server::PrimaryTerm::Access;
  const std::size_t key = command.key;
  if (incoming_ && incoming_->covers(key) && incoming_->state().holds_slots()) return false;
  if (outgoing_ && outgoing_->postpones(command)) return false;
  Admission admission =
      owns(key) ? term_.admit(command.written ? Access::kWrite : Access::kRead, node_.now()) : Admission::kFenced;
  if (admission == Admission::kWait && node_.world.sabotaged(Sabotage::kSwitchoverWithoutHold))
    admission = Admission::kRun;
  if (admission == Admission::kWait) return false;
  if (admission != Admission::kRun) {
    command.reply({});
    return true;
  }
  node_.oracle.on_served(node_.group(), key);
  const Value seen = data_.values[key];
  if (command.written) {
    data_.set(key, *command.written);
    if (outgoing_) outgoing_->on_write(key);
  }
  if (!command.written && node_.world.sabotaged(Sabotage::kReadsAreNotHeld)) {
    command.reply(seen);
  } else {
    held_.push_back({open_batch_, std::move(command), seen, data_.end()});
  }
  return true;
}

void Primary::release() {
  node_.oracle.on_position(node_.self, data_.position());
  for (; !held_.empty() && held_.front().batch <= term_.released(); held_.pop_front()) {
    const Held& held = held_.front();
    if (held.command.written && held.batch <= term_.abandoned()) continue;
    if (held.command.written) node_.oracle.on_write_answered(node_.group(), held.offset);
    held.command.reply(held.seen);
  }
}

void Primary::send_request() {
  request_sent_ = term_.request_number();
  petition_.reset();
  if (!term_.request()) return;
  node_.world.trace("asks to {}",
                    std::array{"add a replica", "drop a replica", "switch over"}[term_.request()->index()]);
  petition_.emplace(node_, std::visit([](const auto& request) { return Change(request); }, *term_.request()));

  const auto* drop = std::get_if<DropInSync>(&*term_.request());
  if (drop == nullptr || !node_.world.sabotaged(Sabotage::kDropWithoutWaiting)) return;
  NodeView forged = *node_.view;
  std::erase_if(forged.group->in_sync, [&](const Member& member) { return member.node == drop->node; });
  term_.on_view(forged, node_.now());
}

void Primary::answer(Feed& feed) {
  const Node* listed = node_.group().find(feed.member.node);
  if (feed.request->epoch != node_.group().epoch || listed == nullptr || listed->run != feed.member.run) return;
  if (data_.can_resume(feed.request->stream, feed.request->offset)) {
    feed.socket.send(Continue{data_.history.id, data_.epoch_began_at()});
    feed.sent = feed.request->offset;
    feed.state = Feed::State::kOnline;
    return;
  }
  World& world = node_.world;
  if (!term_.prepare_full_copy(feed.member.node, node_.now()) && !world.sabotaged(Sabotage::kCopyToAwaitedReplica))
    return;
  world.trace("sends a full copy to {}", feed.member.node.text);
  feed.socket.send(CopyBegins{});
  feed.sent = data_.end();
  feed.state = Feed::State::kCopying;
  feed.copy = std::make_unique<Timer>(world, node_.host);
  feed.copy->after(world.up_to(Millis(80)), [&feed, copy = FullCopy{data_.history.id, data_.end(), data_.values}] {
    feed.socket.send(copy);
    feed.state = Feed::State::kLoading;
  });
}

void Primary::flush() {
  ReplOffset needed = data_.end();
  for (Feed& feed : node_.feeds) {
    while (feed.state == Feed::State::kOnline && feed.sent != data_.end()) {
      const std::string_view piece = data_.backlog.read(feed.sent);
      // Now and then a write travels apart from the marker that follows it.
      const std::size_t size = node_.world.chance(0.2) ? sizeof(DataSet::Entry) : piece.size();
      feed.socket.send(StreamBytes{std::string(piece.substr(0, size))});
      feed.sent = server::after(feed.sent, size);
    }
    if (feed.state != Feed::State::kWaiting) needed = std::min(needed, feed.sent);
  }
  data_.trim(node_.world.scenario.backlog_bytes, needed);
}

}  // namespace redoubt::sim
