#include "sentinel/views/view_feed.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLightRows = 32;          // So few that every sentinel may send them.
constexpr std::size_t kGroupsToldAtOnce = 100;  // Of a change that concerns every group.
// About 50 MB a second, which leaves the network to the heartbeats.
constexpr std::size_t kRowsInATurn = 5000;
constexpr Millis kPauseBetweenTurns{100};
// Lets the group that changed get back to serving before the rest, who may share its hosts, are woken.
constexpr Micros kHeadStartForAShard{200};
constexpr Micros kLongestHeadStart{20'000};
// Broadcasts keep this far apart for each shard, so that changes share them. Clients need no news of a handoff from a
// third group, since the old owner redirects them.
constexpr Micros kPauseAfterPromotion{150};
constexpr Micros kPauseAfterOtherChange{1000};
constexpr Millis kTimeForChange{200};
constexpr Millis kTimeForWholeMap{1500};
constexpr Seconds kStandInFor{1};

std::size_t rows_in(const ControlPtr& message) {
  const auto& change = std::get<MapChange>(*message);
  return std::max(change.outlines.size(), change.standings.size());
}

// Of the view that the node can build on; 0 if it needs the whole map, in either form.
Version base_of(const ManagedWatch& watch) { return watch.status()->map_base.value_or(Version{}); }

std::set<std::string> groups_with_other_moves(const Topology& before, const Topology& after) {
  std::set<std::string> groups;
  for (const auto& [these, those] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const MoveIntent& move : these->moves) {
      const auto same = std::ranges::find(those->moves, move.id, &MoveIntent::id);
      if (same == those->moves.end() || *same != move) groups.insert({move.source, move.target});
    }
  }
  return groups;
}

}  // namespace

ViewFeed::Map::Map(ViewFeed& feed) : broadcast(feed.io_, [this, &feed] { feed.broadcast(*this); }) {}

ViewFeed::ViewFeed(Io& io, const Store& store, const Options& options)
    : io_(io), store_(store), options_(options), pacer_(io, [this] { send_whole_maps(); }) {}

void ViewFeed::prepare(const Topology& before, const Table<Group>& changed) {
  const Topology& topology = store_.topology();
  const std::set<std::string> moved =
      topology.moves == before.moves ? std::set<std::string>() : groups_with_other_moves(before, topology);
  unshown_ = moved;
  if (topology.voters != before.voters || topology.format != before.format) {
    // The rest hear with their next heartbeats, which are spread out.
    std::size_t told = 0;
    for (auto& [name, audience] : audiences_) {
      audience.changed = topology.version;
      audience.own.reset();
      if (told++ < kGroupsToldAtOnce) unshown_.insert(name);
    }
  }

  std::map<std::string, std::set<std::string>> changed_in;
  std::set<std::string> promoted_in;
  for (const Group& group : changed) {
    const Group* old = before.groups.find(group.name);
    if (group.cluster.empty() || before.groups.empty()) continue;
    changed_in[group.cluster].insert(group.name);
    if (old != nullptr && old->epoch != group.epoch) promoted_in.insert(group.cluster);
  }
  std::erase_if(maps_, [&](const auto& entry) { return topology.clusters.find(entry.first) == nullptr; });
  for (const Cluster& cluster : topology.clusters) {
    const auto [place, is_new] = maps_.try_emplace(cluster.name, *this);
    Map& map = place->second;
    map.changes.clear();
    map.log.follow(topology, cluster, changed_in[cluster.name], moved);
    if (is_new) map.announced = map.log.version();
    if (map.announced < map.log.version()) schedule_broadcast(map, promoted_in.contains(cluster.name));
    // In the first format, a handoff leaves no mark in the groups' rows.
    const Cluster* old = before.clusters.find(cluster.name);
    if (topology.is_upgraded() || old == nullptr || *old == cluster) continue;
    for (const auto& [name, audience] : map.audiences) unshown_.insert(name);
  }
}

void ViewFeed::follow(const Group& group, std::vector<ManagedWatch*> watches) {
  Audience& audience = audiences_[group.name];
  if (Map* map = map_of(audience)) map->audiences.erase(group.name);
  audience.group = group.name;
  audience.cluster = group.cluster.empty() ? group.former_cluster : group.cluster;
  if (Map* map = map_of(audience)) map->audiences[group.name] = &audience;
  audience.watches = std::move(watches);
  for (ManagedWatch* watch : audience.watches)
    watch->on_answer = [this, &audience, watch](bool is_first) { on_answer(audience, *watch, is_first); };
  unshown_.erase(group.name);
  renew(audience);
}

void ViewFeed::forget(const std::string& group) {
  const auto found = audiences_.find(group);
  if (found == audiences_.end()) return;
  if (Map* map = map_of(found->second)) map->audiences.erase(group);
  audiences_.erase(found);
}

void ViewFeed::finish() {
  for (const std::string& group : std::exchange(unshown_, {})) {
    if (const auto found = audiences_.find(group); found != audiences_.end()) renew(found->second);
  }
}

// The second-ranked, since the first is busy proposing when there is most to send.
bool ViewFeed::is_sender() const { return store_.rank() == (store_.topology().voters.size() > 1 ? 1U : 0U); }

ViewFeed::Map* ViewFeed::map_of(const Audience& audience) {
  const auto found = audience.cluster.empty() ? maps_.end() : maps_.find(audience.cluster);
  return found == maps_.end() ? nullptr : &found->second;
}

Version ViewFeed::wanted_by(const Audience& audience) {
  const Map* map = map_of(audience);
  return map != nullptr ? std::max(audience.changed, map->log.version()) : audience.changed;
}

void ViewFeed::renew(Audience& audience) {
  const Topology& topology = store_.topology();
  audience.changed = topology.version;
  audience.own.reset();
  audience.needs_own_part =
      topology.groups.find(audience.group)->cluster.empty() || !moves_of(topology, audience.group).empty();
  for (ManagedWatch* watch : audience.watches) show(audience, *watch, Need::kUsual);
}

void ViewFeed::show(Audience& audience, ManagedWatch& watch, Need need) {
  Map* map = map_of(audience);
  if (map == nullptr) return send(audience, watch);
  if (!watch.has_answered()) return;  // Its answer says what it lacks.
  const Version base = base_of(watch);
  if ((base == Version{} ? map->log.size() : rows_in(change_since(*map, base))) <= kLightRows)
    return send(audience, watch);
  if (need == Need::kUsual && !is_sender()) return;
  if (base != Version{}) return send(audience, watch);
  if (std::exchange(watch.delivery.is_queued, true)) return;
  waiting_for_whole_.emplace_back(audience.group, watch.node().id);
  if (!pacer_.pending()) pacer_.soon();
}

void ViewFeed::send(Audience& audience, ManagedWatch& watch) {
  const Topology& topology = store_.topology();
  const Group& group = *topology.groups.find(audience.group);
  const auto whole_view = [&] {
    NodeView view = view_for(topology, &group);
    options_.keyring->reveal(*view.group);
    return std::make_shared<const control::Message>(control::ViewUpdate{std::move(view)});
  };
  Map* map = map_of(audience);
  watch.delivery.sent = topology.version;
  watch.delivery.sent_whole = map == nullptr || base_of(watch) == Version{};
  watch.delivery.behind_since = io_.now();
  if (map == nullptr) {
    if (!audience.own) audience.own = whole_view();
    return watch.send(audience.own);
  }
  if (!watch.status()->map_base) return watch.send(whole_view());
  if (!audience.own || std::get<OwnPart>(*audience.own).version != topology.version) {
    OwnPart own{topology.version, group, moves_of(topology, group.name)};
    options_.keyring->reveal(own.group);
    audience.own = std::make_shared<const control::Message>(std::move(own));
  }
  watch.send(audience.own);
  watch.send(change_since(*map, base_of(watch)));
}

const ControlPtr& ViewFeed::change_since(Map& map, Version base) {
  ControlPtr& change = map.changes[base];
  if (!change) change = std::make_shared<const control::Message>(map.log.since(base));
  return change;
}

void ViewFeed::on_answer(Audience& audience, ManagedWatch& watch, bool is_first) {
  const control::NodeStatus& status = *watch.status();
  ManagedWatch::Delivery& delivery = watch.delivery;
  const Version wanted = wanted_by(audience);
  if (status.view >= wanted) return delivery.behind.reset();
  // While the map keeps changing, a node is usually behind. It needs repair only if it makes no headway.
  if (!delivery.behind || status.view >= *delivery.behind) {
    delivery.behind = wanted;
    delivery.behind_since = io_.now();
    watch.ask_within(2 * kTimeForChange);
  }
  const Map* map = map_of(audience);
  const bool needs_whole = map != nullptr && base_of(watch) == Version{};
  const bool is_heavy = needs_whole && map->log.size() > kLightRows;
  if (io_.since(delivery.behind_since) >= (is_heavy ? kTimeForWholeMap : kTimeForChange)) {
    delivery.behind_since = io_.now();
    return show(audience, watch, Need::kOverdue);
  }
  const bool lacks_own_part = status.ping != 0 && status.view < audience.changed && delivery.sent < audience.changed;
  if (is_first || lacks_own_part || (needs_whole && !delivery.sent_whole)) show(audience, watch, Need::kUsual);
}

void ViewFeed::schedule_broadcast(Map& map, bool is_urgent) {
  const auto shards = static_cast<int>(map.log.size());
  const Micros head_start = std::min(shards * kHeadStartForAShard, kLongestHeadStart);
  const Micros pause = shards * (is_urgent ? kPauseAfterPromotion : kPauseAfterOtherChange);
  map.broadcast.no_later_than(std::max(io_.now() + head_start, map.announced_at + pause));
}

void ViewFeed::broadcast(Map& map) {
  const Version base = std::exchange(map.announced, map.log.version());
  map.announced_at = io_.now();
  map.left_to_another = is_sender() ? std::nullopt : std::optional(base);
  if (map.left_to_another) return;
  // Primaries first, since clients ask them most.
  for (const bool to_primaries : {true, false}) {
    for (const auto& [name, audience] : map.audiences) {
      for (ManagedWatch* watch : audience->watches) {
        const bool is_due = (watch == audience->watches.front()) == to_primaries && watch->has_answered() &&
                            std::max(watch->delivery.sent, watch->status()->view) < map.announced;
        if (!is_due) continue;
        const bool shares = !audience->needs_own_part && base_of(*watch) != Version{};
        shares ? watch->send(change_since(map, base)) : show(*audience, *watch, Need::kUsual);
      }
    }
  }
}

void ViewFeed::on_rank_changed() {
  if (!is_sender()) return;
  for (auto& [name, map] : maps_) {
    if (!map.left_to_another || io_.since(map.announced_at) > kStandInFor) continue;
    map.announced = *map.left_to_another;
    map.broadcast.soon();
  }
}

// In a random order, so that sentinels which repair at the same time share the work.
void ViewFeed::send_whole_maps() {
  std::size_t rows = 0;
  while (rows < kRowsInATurn && !waiting_for_whole_.empty()) {
    std::swap(waiting_for_whole_[io_.random().below(waiting_for_whole_.size())], waiting_for_whole_.back());
    const auto [group, node] = std::move(waiting_for_whole_.back());
    waiting_for_whole_.pop_back();
    const auto audience = audiences_.find(group);
    if (audience == audiences_.end()) continue;
    for (ManagedWatch* watch : audience->second.watches) {
      if (watch->node().id != node || !std::exchange(watch->delivery.is_queued, false)) continue;
      const Map* map = map_of(audience->second);
      if (map == nullptr || !watch->has_answered() || watch->status()->view >= wanted_by(audience->second)) continue;
      send(audience->second, *watch);
      rows += map->log.size();
    }
  }
  if (rows >= kRowsInATurn) pacer_.after(kPauseBetweenTurns);
}

}  // namespace redoubt::sentinel
