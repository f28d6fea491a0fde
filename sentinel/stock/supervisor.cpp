#include "sentinel/stock/supervisor.h"

#include "sentinel/watch/group_watch.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kConfirmationLasts{100};
constexpr Millis kRepeatOrderAfter{1000};
constexpr Millis kCatchUpPoll{2};
// The pause ends by an order. Its own time limit only keeps a server from staying paused if every sentinel dies.
constexpr Seconds kPauseMargin{60};

}  // namespace

StockSupervisor::StockSupervisor(GroupWatch& owner)
    : owner_(owner), io_(owner.surroundings().io), alarm_(io_, [this] { drive_switchover(); }) {}

StockWatch& StockSupervisor::watch_of(const NodeId& node) const {
  return static_cast<StockWatch&>(owner_.watch_of(node));
}
StockWatch& StockSupervisor::primary() const { return watch_of(owner_.group().primary.node); }
bool StockSupervisor::leads() const { return owner_.surroundings().store.rank() == 0U; }

void StockSupervisor::follow(const Group& before) {
  const Group& group = owner_.group();
  for (const Node& node : group.nodes) watch_of(node.id).compare_with(primary());
  if (group.epoch != before.epoch) {
    corrected_.clear();
    for (const Node& node : group.nodes) watch_of(node.id).probe();
  }
  if (before.switchover && before.switchover != group.switchover) {
    if (group.epoch == before.epoch && (pause_ || leads())) primary().command({"CLIENT", "UNPAUSE"});
    pause_.reset();
  }
}

// The servers that should be given an order now.
std::vector<StockWatch*> StockSupervisor::astray() const {
  const Group& group = owner_.group();
  const auto ready = [&](const StockWatch& watch) {
    const auto last = corrected_.find(watch.node().id);
    return watch.reachable() && watch.answered() && !watch.info().loading &&
           (last == corrected_.end() || io_.since(last->second) > kRepeatOrderAfter);
  };
  if (group.settings.maintenance || !primary().reachable() || primary().suspicion()) return {};
  if (!primary().info().is_primary) {
    // In the first epoch nobody has been promoted, so it is the topology that is wrong: see discovery().
    if (group.epoch == Epoch{1} || !ready(primary())) return {};
    return {&primary()};
  }
  int room = group.settings.parallel_syncs;
  for (const auto& [id, at] : corrected_) {
    if (group.find(id) == nullptr || io_.since(at) > group.settings.failover_timeout) continue;
    const StockWatch& watch = watch_of(id);
    if (&watch != &primary() && watch.reachable() && (!watch.answered() || !watch.info().link_up)) --room;
  }
  std::vector<StockWatch*> found;
  for (const Node& node : group.nodes) {
    StockWatch& watch = watch_of(node.id);
    const bool is_alias = watch.info().run == primary().info().run;
    if (is_alias || !ready(watch) || watch.replicates(primary())) continue;
    // A second primary takes writes that will be lost, so it does not wait its turn.
    if (watch.info().is_primary || corrected_.contains(node.id) || room-- > 0) found.push_back(&watch);
  }
  return found;
}

void StockSupervisor::review() {
  if (!leads()) return;
  if (owner_.group().switchover && !alarm_.pending()) drive_switchover();
  const std::vector<StockWatch*> watches = astray();
  if (watches.empty() || confirming_) return;
  if (io_.now() < confirmed_until_) {
    for (StockWatch* watch : watches) correct(*watch);
    return;
  }
  confirming_ = std::make_shared<bool>();
  owner_.surroundings().store.submit(Barrier{}, Store::Route::kDirect,
                                     [this, alive = std::weak_ptr(confirming_)](const control::Outcome& outcome) {
                                       if (alive.expired()) return;
                                       confirming_.reset();
                                       if (outcome.refusal) return;
                                       confirmed_until_ = io_.now() + kConfirmationLasts;
                                       owner_.review_soon();
                                     });
}

void StockSupervisor::correct(StockWatch& watch) {
  corrected_[watch.node().id] = io_.now();
  const auto complain = [this, address = watch.node().address](const resp::Value& reply) {
    if (reply.is_error()) io_.warn(fmt::format("{} refused REPLICAOF: {}", to_string(address), reply.text));
  };
  if (&watch == &primary()) {
    watch.command({"REPLICAOF", "NO", "ONE"}, complain);
  } else {
    const net::Address source = owner_.shown_address(primary().node());
    owner_.announcer().node_event(watch.info().is_primary ? "+convert-to-slave" : "+fix-slave-config", watch.node());
    watch.command({"REPLICAOF", source.host, std::to_string(source.port)}, complain);
  }
  // Several client libraries notice a change of role only when their connection closes.
  watch.command({"CLIENT", "KILL", "TYPE", "normal"});
  watch.command({"CLIENT", "KILL", "TYPE", "pubsub"});
  if (watch.info().is_primary) watch.command({"CLIENT", "UNPAUSE"});
  watch.probe();
  watch.command({"CONFIG", "REWRITE"});
}

void StockSupervisor::drive_switchover() {
  const std::optional<Switchover>& intent = owner_.group().switchover;
  if (!intent || !leads()) return;
  alarm_.after(kCatchUpPoll);
  StockWatch& target = watch_of(intent->target.node);
  if (!pause_) {
    if (!primary().is_open() || !target.is_open()) return;
    pause_ = Pause{intent->id, io_.now(), {}};
    const Millis limit = intent->timeout + kPauseMargin;
    primary().command({"CLIENT", "PAUSE", std::to_string(limit.count()), "WRITE"}, [this](const resp::Value& reply) {
      if (!reply.is_error()) return;
      io_.warn(fmt::format("The primary of {} refused CLIENT PAUSE: {}", owner_.group().name, reply.text));
      if (pause_) pause_->intent = {};
    });
    primary().command({"INFO", "replication"}, [this, id = intent->id](const resp::Value& reply) {
      if (pause_ && pause_->intent == id && !reply.is_error()) pause_->offset = parse_info(reply.text).offset;
      owner_.review_soon();
    });
    target.command({"PING"}, [this, id = intent->id](const resp::Value&) {
      if (pause_ && pause_->intent == id) pause_->target_answered = true;
      owner_.review_soon();
    });
  }
  if (target.answered() && !target_caught_up()) target.probe();
}

bool StockSupervisor::target_caught_up() const {
  if (!pause_ || !pause_->offset || !pause_->target_answered) return false;
  const StockWatch& target = watch_of(owner_.group().switchover->target.node);
  return target.reachable() && target.info().history == primary().info().history &&
         target.info().offset >= *pause_->offset;
}

std::optional<Change> StockSupervisor::next_change() const {
  const Group& group = owner_.group();
  if (!group.switchover) return discovery();
  if (!target_caught_up() || io_.since(pause_->began) > group.switchover->timeout) return std::nullopt;
  return CompleteSwitchover{group.name, group.switchover->id};
}

const StockWatch* StockSupervisor::known_at(const net::Address& address) const {
  for (const Node& node : owner_.group().nodes) {
    if (node.address == address || watch_of(node.id).resolved() == address) return &watch_of(node.id);
  }
  return nullptr;
}

std::optional<Change> StockSupervisor::discovery() const {
  const Group& group = owner_.group();
  if (!primary().reachable() || !primary().in_recorded_run()) return std::nullopt;
  const auto addable = [&](const net::Address& address) {
    return known_at(address) == nullptr &&
           owner_.surroundings().store.topology().group_of(stock_node(address).id) == nullptr;
  };
  const StockInfo& info = primary().info();
  if (!info.is_primary && group.epoch == Epoch{1}) {
    // A config file that names a former primary: follow it to the present one.
    if (addable(info.source)) return AddNode{group.name, stock_node(info.source)};
    const StockWatch* actual = known_at(info.source);
    if (actual == nullptr || !actual->in_recorded_run() || !actual->info().is_primary) return std::nullopt;
    return Promote{.group = group.name,
                   .epoch = group.epoch,
                   .candidate = actual->node().member(),
                   .basis = Promote::Basis::kForced,
                   .explanation = {.may_lose = "nothing, since that server already was the primary"}};
  }
  for (const net::Address& address : info.replicas) {
    if (addable(address)) return AddNode{group.name, stock_node(address)};
  }
  for (const Node& node : group.nodes) {
    const StockWatch& watch = watch_of(node.id);
    if (!watch.reachable() || watch.info().is_primary || watch.info().priority == node.priority) continue;
    return ConfigureNode{.group = group.name, .node = node.id, .priority = watch.info().priority};
  }
  return std::nullopt;
}

}  // namespace redoubt::sentinel
