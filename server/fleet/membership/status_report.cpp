#include "server/fleet/membership/status_report.h"

#include "server/durability/persistence/persistence.h"
#include "server/durability/persistence/proof.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/replication/replication.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/memory/evictor.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/membership/own_site.h"
#include "server/fleet/membership/view_record.h"
#include "server/net/tls_module.h"
#include "server/protocol/primary_term.h"
#include "server/protocol/readiness.h"

namespace redoubt::server {

StatusReport::StatusReport(Registry& registry, const Clock& clock, Ticker& ticker, const Tls& tls,
                           const Evictor& evictor, Persistence& persistence, const SetAside& set_aside,
                           Replication& replication, Heartbeat& heartbeat, const ViewRecord& record,
                           const OwnSite& site, Membership& membership)
    : clock_(clock),
      tls_(tls),
      evictor_(evictor),
      persistence_(persistence),
      set_aside_(set_aside),
      replication_(replication),
      heartbeat_(heartbeat),
      record_(record),
      site_(site),
      membership_(membership) {
  registry.info.add("Replication", [this](InfoWriter& info) { write_info(info); });
  ticker.tick.connect([this] {
    if (heartbeat_.running()) heartbeat_.on_tick();
    publish();
  });
  membership.status_changed.connect([this] { publish(); });
  // At once, or a replica could be chosen to replace a primary whose disk filled at the same write.
  persistence.began_failing().connect([this] { publish(); });
  replication.advanced.connect([this] {
    if (heartbeat_.running()) heartbeat_.publish(membership_.origin().position());
  });
}

void StatusReport::publish() {
  if (heartbeat_.running()) heartbeat_.publish(current());
}

control::NodeStatus StatusReport::current() const {
  const topology::NodeView* view = membership_.view();
  const topology::Group* group = membership_.group();
  const DataOrigin& origin = membership_.origin();
  const PrimaryTerm* term = membership_.term();
  const std::size_t limit = evictor_.limit();
  return {
      .node = membership_.self().node,
      .run = membership_.self().run,
      .fleet = membership_.fleet(),
      .view = view != nullptr ? view->version : topology::Version{},
      .group = group != nullptr ? group->name : "",
      .epoch = group != nullptr ? group->epoch : topology::Epoch{},
      .role = membership_.role().kind,
      .managed = replication_.managed(),
      .seen = record_.mark(),
      .map_base = membership_.map_base(),
      .position = origin.position(),
      .loading = !replication_.has_loaded(),
      .holds_data = persistence_.holds_data(),
      .has_copy = origin.position().epoch != topology::Epoch{},
      .link_up = replication_.link() != nullptr && replication_.link()->up(),
      .followed = membership_.has_followed(),
      .confirmed = term != nullptr && term->is_confirmed(clock_.now()),
      .announced = announced_address(),
      .moves = membership_.moves(),
      .keeps = persistence_.keeping(),
      .home = origin.owner(),
      .proves = persistence_.proof().inherited(),
      .memory_limit = limit,
      .overfull = limit > 0 && evictor_.counted_bytes() > limit + limit / 8,
      .evicts = evictor_.policy_name() != "noeviction",
      .disk_failing = persistence_.is_failing(),
      .fault = fault(),
      .set_aside = set_aside_.paths(),
      .site = site_.get(),
      .asks_drop = term != nullptr ? membership_.primary()->asked_drop() : std::nullopt,
      .keeps_out = term != nullptr ? term->exclusions(clock_.now()) : std::vector<control::Exclusion>(),
  };
}

std::string StatusReport::fault() const {
  std::string fault;
  if (const PrimaryLink* link = replication_.link(); link != nullptr && !link->up()) {
    // A primary has a link only to an outside source, which nobody else watches.
    fault = membership_.role().is_primary() ? link->last_error() : link->fault();
  }
  return fault.empty() && persistence_.unreadable() ? persistence_.unreadable()->message : fault;
}

std::optional<net::Address> StatusReport::announced_address() const {
  const ReplicationOptions& options = replication_.options;
  const topology::Group* group = membership_.group();
  const topology::Node* listed = group != nullptr ? group->find(membership_.self().node) : nullptr;
  if (options.announce_ip.empty() && (options.announce_port == 0 || listed == nullptr)) return std::nullopt;
  return net::Address{options.announce_ip.empty() ? listed->address.host : options.announce_ip,
                      static_cast<std::uint16_t>(options.port_to_announce(tls_.port(tls_.for_fleet() != nullptr)))};
}

Status StatusReport::readiness() const {
  if (!heartbeat_.running()) return check_ready({.loading = !replication_.has_loaded()}, nullptr, 0);
  std::size_t followers = 0;
  replication_.feeds().for_each(
      [&](const ReplicaFeed& feed) { followers += feed.request.member && feed.online() ? 1 : 0; });
  return check_ready(current(), record_.view(), followers);
}

void StatusReport::write_info(InfoWriter& info) const {
  info.field("managed", replication_.managed());
  const Status ready = readiness();
  info.field("readiness", ready ? std::string("ready") : ready.error().message);
  if (!heartbeat_.running()) return;
  info.field("node_id", membership_.self().node.text);
  info.field("data_epoch", number(membership_.origin().position().epoch));
  const topology::Group* group = membership_.group();
  if (group == nullptr) return;
  info.field("topology_version", number(membership_.view()->version));
  info.field("group", group->name);
  info.field("group_role", membership_.role().name());
  info.field("group_epoch", number(group->epoch));
  info.field("durability", group->is_sync() ? "sync" : "async");
  if (membership_.term() == nullptr || !group->is_sync()) return;
  info.field("in_sync_nodes", group->in_sync.size());
  membership_.primary()->write_info(info);
}

}  // namespace redoubt::server
