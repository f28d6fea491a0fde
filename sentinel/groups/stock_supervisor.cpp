#include "sentinel/groups/stock_supervisor.h"

#include "sentinel/groups/group_watch.h"
#include "sentinel/groups/stock_permissions.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kConfirmationLasts{100};
constexpr Millis kRepeatOrderAfter{1000};

}  // namespace

StockSupervisor::StockSupervisor(GroupWatch& owner) : owner_(owner), io_(owner.services().io) {}

StockWatch& StockSupervisor::watch_of(const NodeId& node) const {
  return static_cast<StockWatch&>(owner_.watch_of(node));
}
StockWatch& StockSupervisor::primary() const { return watch_of(owner_.group().primary.node); }
bool StockSupervisor::leads() const { return owner_.services().store.rank() == 0U; }

void StockSupervisor::follow(const Group& before) {
  const Group& group = owner_.group();
  for (const Node& node : group.nodes) watch_of(node.id).join(primary(), *owner_.services().options.keyring);
  if (before.switchover && before.switchover != group.switchover) {
    const bool took_part = std::exchange(switchover_, nullptr) != nullptr;
    if (group.epoch == before.epoch) {
      if (took_part || leads()) primary().unpause();
      for (const NodeId& id : {group.primary.node, before.switchover->target.node}) {
        if (group.find(id) == nullptr) continue;
        unplaced_.insert(id);
        corrected_.erase(id);
        watch_of(id).probe();
      }
    } else if (took_part || leads()) {
      // Not before: a server that restarted after an abort would be a second primary.
      primary().command({"CONFIG", "REWRITE"});
    }
  }
  if (group.epoch == before.epoch) return;
  corrected_.clear();
  refused_promotion_ = std::make_shared<std::string>();
  for (const Node& node : group.nodes) {
    if (!before.nodes.empty()) unplaced_.insert(node.id);
    watch_of(node.id).probe();
  }
}

bool StockSupervisor::is_in_place(const StockWatch& watch) const {
  return &watch == &primary() ? watch.info().is_primary : watch.replicates(primary());
}

// The servers that should be given an order now.
std::vector<StockWatch*> StockSupervisor::astray() const {
  const Group& group = owner_.group();
  const auto ready = [&](const StockWatch& watch) {
    const auto last = corrected_.find(watch.node().id);
    if (group.settings.maintenance && !unplaced_.contains(watch.node().id) && !watch.info().is_parked()) return false;
    return watch.reachable() && watch.answered() && !watch.info().loading &&
           (last == corrected_.end() || io_.since(last->second) > kRepeatOrderAfter);
  };
  if (group.switchover || !primary().reachable() || primary().suspicion()) return {};
  if (!primary().info().is_primary) {
    // In the first epoch nobody has been promoted, so it is the topology that is wrong: see discovery().
    if ((group.epoch == Epoch{1} && !primary().info().is_parked()) || !ready(primary())) return {};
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
  const Group& group = owner_.group();
  std::erase_if(unplaced_, [&](const NodeId& id) {
    return group.find(id) == nullptr || (watch_of(id).answered() && is_in_place(watch_of(id)));
  });
  if (!leads()) return;
  if (group.switchover && !switchover_) switchover_ = StockSwitchover::start(owner_);
  const std::vector<StockWatch*> watches = astray();
  if (watches.empty() || confirming_) return;
  if (io_.now() < confirmed_until_) {
    for (StockWatch* watch : watches) correct(*watch);
    return;
  }
  confirming_ = std::make_shared<bool>();
  owner_.services().store.submit(Barrier{}, Store::Route::kDirect,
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
  if (&watch == &primary()) {
    watch.set_source(std::nullopt, [refused = refused_promotion_](const std::string& refusal) { *refused = refusal; });
  } else {
    // Closing its clients would achieve nothing.
    if (!watch.refusal().empty()) return;
    owner_.announcer().node_event(watch.info().is_primary ? "+convert-to-slave" : "+fix-slave-config", watch.node());
    watch.set_source(owner_.shown_address(primary().node()), [](const std::string&) {});
  }
  watch.close_clients();
  if (watch.info().is_primary) watch.unpause();
  watch.probe();
  watch.command({"CONFIG", "REWRITE"});
}

std::optional<Change> StockSupervisor::next_change() const {
  if (owner_.group().switchover) return switchover_ ? switchover_->outcome() : std::nullopt;
  if (std::optional<Change> failure = failed_promotion()) return failure;
  return discovery();
}

std::optional<Change> StockSupervisor::failed_promotion() const {
  const Group& group = owner_.group();
  if (refused_promotion_->empty() || primary().info().is_primary || primary().suspicion()) return std::nullopt;
  const ReportBlocked report{group.name,
                             group.epoch,
                             *refused_promotion_,
                             {.old_primary = group.primary_node().address, .advice = std::string(kGrantRights)}};
  // It is refused once it is in the history.
  if (!topology::apply(owner_.services().store.topology(), report, io_.wall())) return std::nullopt;
  return report;
}

void StockSupervisor::explain(Choice& choice) const {
  const Group& group = owner_.group();
  for (Candidate& candidate : choice.explanation.candidates) {
    const StockWatch& watch = watch_of(candidate.node);
    if (candidate.chosen || &watch == &primary() || !watch.reachable()) continue;
    if (watch.is_stale()) candidate.reason = "it was out of touch with the primary for too long before the failure";
    if (!watch.refusal().empty()) candidate.reason = watch.refusal();
  }
  const std::string cause = lacking_rights(owner_);
  if (choice.promote || cause.empty() || group.settings.maintenance) return;
  choice.obstacle = cause;
  choice.explanation.advice = kGrantRights;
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
    // A node of another group may be copying this primary, as its outside source.
    const auto lists_it = [&](const Group& other) { return other.find(address) != nullptr; };
    return known_at(address) == nullptr && std::ranges::none_of(owner_.services().store.topology().groups, lists_it);
  };
  const StockInfo& info = primary().info();
  if (info.is_parked()) return std::nullopt;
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
