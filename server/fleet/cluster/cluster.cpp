#include "server/fleet/cluster/cluster.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/resp/value.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/replication.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/fleet/cluster/holder_disks.h"
#include "server/fleet/cluster/incoming_move.h"
#include "server/fleet/cluster/move_support.h"
#include "server/fleet/cluster/outgoing_move.h"
#include "server/fleet/cluster/publish_relay.h"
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

Cluster::Cluster(Server& server)
    : seal(server), server_(server), disks_(server.add<HolderDisks>()), settler_(server, [this] { settle(); }) {
  add_cluster_commands(server);
  add_planner_commands(server);
  router_.enabled = false;
  server.dispatcher().add_gate(GateOrder::kSlots, router_);
  server.info().add("Cluster", [this](InfoWriter& info) { info.field("cluster_enabled", map_for_clients().ok()); });
  server.tick.connect([this] {
    if (map_) load.age(monotonic_now());
    if (incoming_) incoming_->wake();
    if (outgoing_) outgoing_->tick();
    if (outgoing_) fleet_->report_moves({outgoing_->state().report()});
  });
  disks_.changed.connect([this] {
    if (incoming_) incoming_->wake();
  });
}

Cluster::~Cluster() = default;

void Cluster::start() {
  fleet_ = &server_.get<Membership>();
  relay_ = std::make_unique<PublishRelay>(server_, *fleet_);
  fleet_->on_view([this](const topology::NodeView& view) {
    follow(view);
    seal.on_view(view);
  });
  fleet_->accept_links(std::string(kMovePurpose), [this](auto opened) { receive(std::move(opened)); });
}

Result<const ClusterMap*> Cluster::map_for_clients() {
  if (map_) return map_.get();
  const topology::NodeView* pending = server_.get<Membership>().pending_view();
  if (pending != nullptr && pending->cluster && pending->group) {
    early_map_ = std::make_unique<ClusterMap>(*pending, fleet_->self().node);
    return early_map_.get();
  }
  if (pending == nullptr && fleet_->view() == nullptr && server_.get<Replication>().managed()) {
    return error("CLUSTERDOWN This node is waiting for its sentinels");
  }
  return error("ERR This instance has cluster support disabled");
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
  if (!map_ || fleet_->role().is_primary()) return {};
  if (!map_->strict()) return map_->own().slots;
  const topology::MoveIntent* move = move_from(fleet_->view()->moves, map_->own().group);
  return move == nullptr ? SlotSet() : move->slots;
}

void Cluster::follow(const topology::NodeView& view) {
  const std::unique_ptr<ClusterMap> before = std::move(map_);
  if (view.cluster && view.group) map_ = std::make_unique<ClusterMap>(view, fleet_->self().node);
  if (!before && !map_) return;
  if (before && map_) departed_ = departed_ | (before->own().slots - map_->own().slots);

  dropped_early_ = dropped_early_ & slots_that_may_leave();

  router_.enabled = server_.cluster_mode = map_ != nullptr;
  server_.slots_spread = map_ && map_->strict();
  server_.keyspace().hidden_slots = map_ ? ~mask_of(map_->own().slots) : SlotMask();
  relay_->follow(map_.get());
  follow_moves(view);
  // In this order, so that blocked clients are redirected before their keys go.
  server_.dispatcher().reconsider();
  settler_.soon();
}

void Cluster::follow_moves(const topology::NodeView& view) {
  const bool primary = map_ && fleet_->role().is_primary();
  const topology::MoveIntent* out = primary ? move_from(view.moves, map_->own().group) : nullptr;
  const topology::MoveIntent* in = primary ? move_to(view.moves, map_->own().group) : nullptr;

  if (outgoing_ && (out == nullptr || out->id != outgoing_->id())) {
    outgoing_.reset();
    fleet_->report_moves({});
  }
  if (outgoing_) {
    outgoing_->update(*out);
  } else if (out != nullptr) {
    outgoing_ = std::make_unique<OutgoingMove>(server_, *fleet_, *out, *map_->find(out->target));
  }

  if (incoming_ && (in == nullptr || in->id != incoming_->intent().id)) {
    files_outdated_ |=
        primary && map_->own().slots.contains(incoming_->intent().slots) && incoming_->has_unsaved_writes();
    incoming_.reset();
  }
  if (incoming_) {
    incoming_->wake();
  } else if (in != nullptr) {
    incoming_ = std::make_unique<IncomingMove>(server_, *fleet_, disks_, *in);
  }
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

// What a view calls for that must wait until no command is running.
void Cluster::settle() {
  if (!departed_.empty()) {
    const SlotMask departed = mask_of(std::exchange(departed_, {}));
    server_.dispatcher().run_chore([&] { server_.keyspace().keys_leaving(server_.db(0), &departed); });
  }
  if (!map_ || !fleet_->role().is_primary() || fleet_->is_switching_over()) return;
  drop_stray_slots();
  if (std::exchange(files_outdated_, false) && disks_.keep_files()) disks_.ask_to_save();
  offers_.remove_if([&](Offer& offer) {
    if (!incoming_ || offer.id != incoming_->intent().id) return false;
    if (offer.peer == map_->find(incoming_->intent().source)->primary().member) incoming_->offer(std::move(offer.link));
    return true;
  });
}

void Cluster::drop_stray_slots() {
  const SlotSet stray = SlotSet::all() - map_->own().slots - (incoming_ ? incoming_->intent().slots : SlotSet());
  const KeyTable& table = server_.db(0).table();
  std::size_t keys = 0;
  for (const Slot slot : stray.slots()) keys += table.size_of(slot);
  if (keys == 0) return;
  log::info("Dropping {} keys of slots that group {} does not own", keys, map_->own().group);
  drop_slots(server_, stray);
  files_outdated_ = true;  // An old snapshot would bring the keys back if the group later served alone.
}

}  // namespace redoubt::server
