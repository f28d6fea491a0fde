// A node's place in replication: primary, replica, or, in a fleet, neither. It follows orders, from REPLICAOF or from
// the fleet, and decides nothing about failover.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "server/durability/replication/primary_link.h"
#include "server/durability/replication/replica_feeds.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Evictor;
class ManualFailover;
class OutputHold;
class ReplicaWaits;
class Shutdown;
class Ticker;
struct KeyspaceContext;

class Replication final : private Gate {
 public:
  Replication(Registry& registry, net::EventLoop& loop, Disk& disk, net::Threads& threads, Entropy& entropy,
              Ticker& ticker, Databases& databases, Dispatcher& dispatcher, Effects& effects, Clients& clients,
              OutputHold& output_hold, const Tls& tls, Shutdown& shutdown, Evictor& evictor, Storage& storage);
  ~Replication() override;
  void start();

  // Each ends the present role, and drops the replicas so that they learn of the change.
  void lead();
  void follow(PrimaryTarget target);
  void stand_by();
  void freeze();  // The stream stands still, and replicas may still read it.
  // From now on only the fleet gives orders. A node that is still loading begins with no role.
  void become_managed();

  bool is_primary() const { return primary_; }
  bool can_feed() const { return primary_ || frozen_ || (link_ && link_->up()); }
  bool managed() const { return managed_; }
  bool has_loaded() const { return has_loaded_; }
  PrimaryLink* link() const { return link_.get(); }
  ReplicationStream& stream() { return stream_; }
  ReplicaFeeds& feeds() { return feeds_; }
  Storage& storage() { return storage_; }
  ManualFailover& manual_failover() { return *failover_; }
  ReplicaWaits& waits() { return *waits_; }
  // What a client has said with REPLCONF so far.
  ReplicaRequest& request_of(const Client& client) { return requests_[client.id]; }
  void write_role(resp::Writer& reply) const;

  ReplicationOptions options;
  bool hides_from_sentinels = false;  // Stock ones, which are neither to promote this node nor to offer it to readers.
  Signal<> loaded;                    // Start-up has read the disk, so the stream's position is final.
  Signal<> link_changed;              // Must not change the role.
  Signal<> advanced;                  // The stream may have grown.

 private:
  Verdict admit(const Request& request) override;
  void add_settings(config::Settings& settings);
  void begin();
  void end_role(bool primary);
  void update_gate();
  void tick();
  std::size_t good_replicas() const;
  std::int64_t seconds_since(Instant then) const;
  void write_info(InfoWriter& info) const;
  void write_link_info(InfoWriter& info) const;

  const Clock& clock_;
  KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  Storage& storage_;
  ReplicationStream stream_;
  ReplicaFeeds feeds_;
  UpstreamStats link_stats_;
  const PrimaryLink::Services link_services_;
  std::unique_ptr<PrimaryLink> link_;
  std::unique_ptr<ManualFailover> failover_;
  std::unique_ptr<ReplicaWaits> waits_;
  std::map<ClientId, ReplicaRequest> requests_;

  std::optional<net::Address> configured_primary_;
  bool has_loaded_ = false;
  bool managed_ = false;
  bool primary_ = true;
  bool frozen_ = false;
  Instant last_ping_;
  Instant last_had_replicas_;
};

void add_replication_commands(Registry& registry, Replication& replication);
// "NO ONE" gives nothing.
Result<std::optional<net::Address>> parse_primary(std::string_view host, std::string_view port);

}  // namespace redoubt::server
