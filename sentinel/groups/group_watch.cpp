// Following the topology and answering questions about the group. What to propose is in group_duties.cpp.
#include "sentinel/groups/group_watch.h"

#include "common/control/node_condition.h"
#include "sentinel/groups/stock_supervisor.h"
#include "sentinel/nodes/stock_watch.h"

namespace redoubt::sentinel {
namespace {

bool began_by_switchover(const Topology& topology, const Group& group) {
  if (const Event* promotion = promotion_of(topology, group)) return promotion->kind == "switchover";
  return !group.terms.empty() && group.terms.back().handed_over;
}

}  // namespace

GroupWatch::GroupWatch(GroupServices& services)
    : services_(services), io_(services.io), announcer_(*this), review_(io_, [this] { review(); }) {}

GroupWatch::~GroupWatch() = default;

void GroupWatch::follow(const Group& group, bool loud) {
  const net::Address primary_was_at = group_.nodes.empty() ? net::Address() : shown_address(group_.primary_node());
  const Group before = std::exchange(group_, group);
  for (const Node& node : group_.nodes) {
    std::unique_ptr<NodeWatch>& watch = watches_[node.id];
    const auto listener = [this](NodeWatch& source, NodeWatch::News news) { on_news(source, news); };
    if (!watch && group_.stock) watch = std::make_unique<StockWatch>(io_, services_.pacing, mistakes_, listener);
    if (!watch)
      watch = std::make_unique<ManagedWatch>(io_, services_.pacing, services_.propose, services_.voters, mistakes_,
                                             listener);
    watch->follow(group_, node);
  }
  if (!group_.stock) show_view();
  if (loud) announcer_.compare(before, primary_was_at);
  for (const Node& node : before.nodes) {
    if (group_.find(node.id) == nullptr) release(std::move(watches_.extract(node.id).mapped()));
  }
  if (group_.epoch != before.epoch) {
    outage_.reset();
    reported_.clear();
    witnesses_asked_ = false;
    missed_replicas_.clear();
    unfit_since_.reset();
    handover_tried_.reset();
  }
  if (group_.switchover && group_.switchover->cause) handover_tried_ = io_.now();
  // The primary proposes the end of a switchover, so the first-ranked sentinel times it, by what it sees.
  if (before.switchover && group_.epoch != before.epoch && began_by_switchover(services_.store.topology(), group_) &&
      services_.store.rank() == 0) {
    steps_began_ = switchover_seen_;
    steps_ = ReportSteps{group_.name, group_.epoch, {{"held", {}}, {"committed", io_.now() - steps_began_}}};
  }
  if (group_.switchover != before.switchover) switchover_seen_ = io_.now();
  if (group_.stock && !supervisor_) supervisor_ = std::make_unique<StockSupervisor>(*this);
  if (supervisor_) supervisor_->follow(before);
  due_.reset();
  resting_until_ = {};
  review_.soon();
}

void GroupWatch::show_view() {
  // The primary first: its replicas will dial it as soon as they hear.
  std::vector<ManagedWatch*> watches{&static_cast<ManagedWatch&>(watch_of(group_.primary.node))};
  for (const Node& node : group_.nodes) {
    if (node.id != group_.primary.node) watches.push_back(&static_cast<ManagedWatch&>(watch_of(node.id)));
  }
  services_.views.follow(group_, std::move(watches));
}

void GroupWatch::end() {
  announcer_.primary_event("-monitor");
  services_.views.forget(group_.name);
  for (auto& [id, watch] : watches_) release(std::move(watch));
}

void GroupWatch::release(std::unique_ptr<NodeWatch> watch) {
  if (group_.stock) return;
  watch->stop_reporting();
  services_.retire(std::unique_ptr<ManagedWatch>(static_cast<ManagedWatch*>(watch.release())));
}

void GroupWatch::on_news(NodeWatch& watch, NodeWatch::News news) {
  if (news == NodeWatch::News::kFigures) {
    if (!moves_.empty() || supervisor_) review_.soon();
    // A newer map is no news of the node, unless this sentinel lacks it.
    if (watch.status() && watch.status()->view > services_.store.topology().version)
      services_.on_news(group_.name, watch, news);
    return;
  }
  services_.on_news(group_.name, watch, news);
  // Whatever took the node may have taken the sentinel that would act first.
  if (news == NodeWatch::News::kSuspicion && watch.suspicion()) services_.peers.check();
  announcer_.observe(watch);
  review_.soon();
}

std::vector<Suspicion> GroupWatch::suspicions_of(const Member& member) const {
  std::vector<Suspicion> suspicions;
  for (const Voter& voter : services_.store.topology().voters) {
    const Suspect* suspect = nullptr;
    if (voter.id == services_.peers.self()) {
      if (const std::optional<Suspect>& own = watch_of(member.node).suspicion()) suspect = &*own;
    } else if (services_.peers.is_live(voter.id)) {
      suspect = services_.peers.find(voter.id)->suspects.nodes.find(member.node);
    }
    if (suspect != nullptr && suspect->member == member) suspicions.push_back({voter.id, suspect->reason, suspect->at});
  }
  return suspicions;
}

net::Address GroupWatch::shown_address(const Node& node) const {
  const auto watch = watches_.find(node.id);
  if (node.announced || services_.options.announce_hostnames || watch == watches_.end()) return node.client_address();
  return watch->second->resolved().value_or(node.address);
}

bool GroupWatch::can_name_primary() const {
  const Store& store = services_.store;
  const Millis recently = std::min(group_.settings.down_after, Peers::kSilence);
  const auto agrees = [&](const SentinelId& id) {
    const Peers::Peer* peer = services_.peers.find(id);
    return id == services_.peers.self() ||
           (peer != nullptr && peer->live && io_.since(peer->heard) < recently && peer->hello->able);
  };
  const NodeWatch& watch = primary();
  if (watch.status() && watch.status()->epoch > group_.epoch) return false;
  if (store.reachable() && most_of(store.topology().voters, agrees)) return true;
  return watch.reachable() && !watch.suspicion() && watch.status()->role == control::NodeRole::kPrimary &&
         watch.status()->confirmed;
}

std::vector<NodeObservation> GroupWatch::observations(bool probed) const {
  std::vector<NodeObservation> observations;
  for (const Node& node : group_.nodes) {
    const NodeWatch& watch = watch_of(node.id);
    observations.push_back({.suspected = watch.suspicion().has_value()});
    observations.back().host_load = services_.members.host_load(group_, node);
    if (watch.reachable() && (!probed || watch.answered())) observations.back().status = watch.status();
    const std::optional<control::NodeStatus>& own = observations.back().status;
    observations.back().would_evict = own && primary().status() && control::would_evict(*own, *primary().status());
  }
  return observations;
}

}  // namespace redoubt::sentinel
