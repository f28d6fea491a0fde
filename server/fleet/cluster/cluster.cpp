#include "server/fleet/cluster/cluster.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/resp/value.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/replication/replication.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/pubsub/pubsub.h"
#include "server/fleet/cluster/holder_disks.h"
#include "server/fleet/cluster/incoming_move.h"
#include "server/fleet/cluster/move_link.h"
#include "server/fleet/cluster/publish_relay.h"
#include "server/fleet/cluster/slot_drop.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

// Nothing until the request is whole.
Result<std::optional<topology::MoveId>> take_move_id(ByteBuffer& input) {
  const std::optional<resp::Value> request = TRY(resp::take_value(input));
  if (!request) return std::nullopt;
  const bool is_offer = request->items.size() == 2 && request->items[0].text == kMoveOffer;
  const auto id = is_offer ? parse_integer(request->items[1].text) : std::nullopt;
  if (!id) return error("the link does not begin by naming a move");
  return static_cast<topology::MoveId>(*id);
}

}  // namespace

Cluster::Cluster(Registry& registry, Ticker& ticker, NodeFacts& facts, Replication& replication, PublishRelay& relay,
                 const MoveServices& services)
    : services_(services),
      imported_(registry.definitions, services_),
      facts_(facts),
      replication_(replication),
      relay_(relay),
      router_(services.dispatcher, *this),
      settler_(services.loop, [this] { settle(); }) {
  add_cluster_commands(registry, *this);
  router_.enabled = false;
  services_.dispatcher.add_gate(GateOrder::kSlots, router_);
  registry.info.add("Cluster", [this](InfoWriter& info) {
    info.field("cluster_enabled", services_.dispatcher.shows_cluster() && map_for_clients().ok());
  });
  ticker.tick.connect([this] {
    if (map_) load.age(services_.loop.now());
    moves_.tick();
  });
  services_.disks.changed.connect([this] { moves_.wake_incoming(); });
  services_.membership.on_view([this](const topology::NodeView& view) { follow(view); });
  services_.membership.remapped.connect([this](const topology::NodeView& view) {
    map_->update_others(view);
    relay_.follow(map_.get());
    update_mode(false);
  });
  services_.membership.accept_links(std::string(kMovePurpose), [this](auto opened) { receive(std::move(opened)); });
}

Cluster::~Cluster() = default;

Result<const ClusterMap*> Cluster::map_for_clients() {
  if (map_) return map_.get();
  const topology::NodeView* pending = services_.membership.pending_view();
  if (pending != nullptr && pending->cluster && pending->group) {
    early_map_ = std::make_unique<ClusterMap>(*pending, services_.membership.self().node);
    return early_map_.get();
  }
  if (pending == nullptr && services_.membership.view() == nullptr && replication_.managed()) {
    return error("CLUSTERDOWN This node is waiting for its sentinels");
  }
  return error("ERR This instance has cluster support disabled");
}

ClusterMap::Offsets Cluster::known_offsets() const {
  ClusterMap::Offsets offsets{{services_.membership.self().node, replication_.stream().end()}};
  replication_.feeds().for_each([&](const ReplicaFeed& feed) {
    if (feed.request.member && feed.online()) offsets[feed.request.member->node] = feed.acknowledged;
  });
  return offsets;
}

void Cluster::reset_readiness() {
  readiness = {};
  router_.forget_clients();
}

void Cluster::on_primary_dropped(const SlotSet& slots) {
  dropped_early_ = dropped_early_ | (slots & slots_that_may_leave());
}

// Any other slot that this group owns is dropped only at the start of the move that brought it here.
SlotSet Cluster::slots_that_may_leave() const {
  if (!map_ || services_.membership.role().is_primary()) return {};
  if (!map_->strict()) return map_->own().slots;
  SlotSet leaving;
  for (const topology::MoveIntent& move : services_.membership.view()->moves) {
    if (move.source == map_->own().group) leaving = std::move(leaving) | move.slots;
  }
  return leaving;
}

void Cluster::follow(const topology::NodeView& view) {
  const std::unique_ptr<ClusterMap> before = std::move(map_);
  if (view.cluster && view.group) map_ = std::make_unique<ClusterMap>(view, services_.membership.self().node);
  if (!before && !map_) return;
  if (before && map_) departed_ = departed_ | (before->own().slots - map_->own().slots);

  dropped_early_ = dropped_early_ & slots_that_may_leave();

  router_.enabled = facts_.cluster_mode = map_ != nullptr;
  facts_.slots_spread = map_ && map_->strict();
  services_.databases.context().hidden_slots = map_ ? ~mask_of(map_->own().slots) : SlotMask();
  relay_.follow(map_.get());
  update_mode(before && map_ && before->is_primary() != map_->is_primary());
  files_outdated_ |= moves_.follow(view.moves, map_.get());
  // In this order, so that blocked clients are redirected before their keys go.
  services_.dispatcher.reconsider();
  settler_.soon();
}

// StackExchange.Redis refuses other databases and cross-slot commands by itself if the mode is "cluster", even when it
// came through a sentinel. So a cluster of one group says "standalone".
void Cluster::update_mode(bool role_changed) {
  const bool says_cluster = map_ && (map_->shards().size() > 1 || map_->strict());
  const bool mode_changed = std::exchange(facts_.says_cluster, says_cluster) != says_cluster;
  mode_outdated_ |= mode_changed || (role_changed && !says_cluster);
  if (mode_outdated_) settler_.soon();
}

// Once told "standalone", that client follows no MOVED. A message on its channel makes it read the mode and roles
// again.
void Cluster::announce_mode() {
  constexpr std::string_view kChannel = "__Booksleeve_MasterChanged";
  PubSub& pubsub = relay_.pubsub();
  if (!pubsub.audiences(PubSub::Kind::kChannel).contains(kChannel)) return;
  services_.dispatcher.run_chore([&] { pubsub.publish(kChannel, "*"); });
}

void Cluster::receive(control::Handshake::Opened opened) {
  const auto offer = offers_.insert(offers_.end(), {opened.peer.member(), std::move(opened.connection)});
  offer->link->start({.on_data =
                          [this, offer] {
                            const auto id = take_move_id(offer->link->input());
                            if (!id) return void(offers_.erase(offer));
                            offer->id = *id;
                            settler_.soon();
                          },
                      .on_close = [this, offer](const net::Disconnect&) { offers_.erase(offer); }});
}

// What a view calls for once blocked clients have been redirected.
void Cluster::settle() {
  if (std::exchange(mode_outdated_, false)) announce_mode();
  if (!departed_.empty()) {
    const SlotMask departed = mask_of(std::exchange(departed_, {}));
    services_.dispatcher.run_chore(
        [&] { services_.databases.context().keys_leaving(services_.databases[0], &departed); });
  }
  if (!map_ || !services_.membership.role().is_primary() || services_.membership.is_switching_over()) return;
  // It holds what its source holds, and the map may not have caught up with that.
  if (services_.membership.group()->source) return;
  drop_stray_slots();
  if (!map_->own().slots.empty()) {
    imported_.keep();
  } else if (moves_.incoming() == nullptr) {
    imported_.remove();
  }
  if (std::exchange(files_outdated_, false) && services_.disks.keep_files()) services_.disks.ask_to_save();
  offers_.remove_if([&](Offer& offer) {
    IncomingMove* move = offer.id ? moves_.find_incoming(*offer.id) : nullptr;
    if (move == nullptr) return false;
    if (offer.peer == map_->find(move->intent().source)->primary().member) move->offer(std::move(offer.link));
    return true;
  });
}

void Cluster::drop_stray_slots() {
  const SlotSet stray = SlotSet::all() - map_->own().slots - moves_.arriving_slots();
  const KeyTable& table = services_.databases[0].table();
  std::size_t keys = 0;
  for (const Slot slot : stray.slots()) keys += table.size_of(slot);
  if (keys == 0) return;
  log::info("Dropping {} keys of slots that group {} does not own", keys, map_->own().group);
  drop_slots(services_, stray);
  files_outdated_ = true;  // An old snapshot would bring the keys back if the group later served alone.
}

}  // namespace redoubt::server
