// Cluster mode: follows the views, routes commands, and takes part in moves. Idle on a node that is in no cluster.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "common/control/handshake.h"
#include "server/fleet/cluster/imported_definitions.h"
#include "server/fleet/cluster/move_services.h"
#include "server/fleet/cluster/moves.h"
#include "server/fleet/cluster/readiness.h"
#include "server/fleet/cluster/router.h"
#include "server/fleet/cluster/slot_usage.h"
#include "server/protocol/cluster_map.h"

namespace redoubt::server {

class PublishRelay;
class Replication;
class Ticker;
struct NodeFacts;
struct Registry;

class Cluster {
 public:
  Cluster(Registry& registry, Ticker& ticker, NodeFacts& facts, Replication& replication, PublishRelay& relay,
          const MoveServices& services);
  ~Cluster();

  const ClusterMap* map() const { return map_.get(); }  // Null outside a cluster.
  // What to tell clients. A node that is still loading routes nothing yet, but can already give them the map.
  Result<const ClusterMap*> map_for_clients();
  // With no gossip, a node knows only its own offset and those of the replicas that it feeds.
  ClusterMap::Offsets known_offsets() const;
  Moves& moves() { return moves_; }
  const Moves& moves() const { return moves_; }
  const PublishRelay& relay() const { return relay_; }
  void reset_readiness();
  // The slots that this replica's primary has dropped, for a handoff that no view has shown here yet.
  const SlotSet& dropped_early() const { return dropped_early_; }
  void on_primary_dropped(const SlotSet& slots);

  Readiness readiness;
  SlotLoad load;

 private:
  // A move's link, until this node's own view shows the move that it names.
  struct Offer {
    topology::Member peer;
    std::unique_ptr<net::Connection> link;
    std::optional<topology::MoveId> id;
  };

  void follow(const topology::NodeView& view);
  void update_mode(bool role_changed);
  void announce_mode();
  void receive(control::Handshake::Opened opened);
  SlotSet slots_that_may_leave() const;
  void settle();
  void drop_stray_slots();

  const MoveServices services_;
  ImportedDefinitions imported_;
  NodeFacts& facts_;
  Replication& replication_;
  PublishRelay& relay_;
  Router router_;
  net::DeferredTask settler_;
  std::unique_ptr<ClusterMap> map_;
  std::unique_ptr<ClusterMap> early_map_;
  SlotSet departed_;  // Slots that have left, whose watchers have not been told yet.
  SlotSet dropped_early_;
  bool files_outdated_ = false;  // By a move that has ended.
  bool mode_outdated_ = false;   // In clients that read it once.
  std::list<Offer> offers_;
  Moves moves_{services_, imported_};
};

void add_cluster_commands(Registry& registry, Cluster& cluster);

}  // namespace redoubt::server
