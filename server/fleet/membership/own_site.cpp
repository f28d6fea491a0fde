#include "server/fleet/membership/own_site.h"

#include "common/control/site_settings.h"
#include "common/net/hosts.h"
#include "server/durability/replication/replication.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/features/memory/memory_gauge.h"
#include "server/fleet/membership/heartbeat.h"
#include "server/net/listeners.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

constexpr const char* kSentinelsFile = "redoubt-sentinels.json";

}  // namespace

OwnSite::OwnSite(Registry& registry, Disk& disk, net::Threads& threads, NodeFacts& facts, MemoryGauge& memory,
                 const Tls& tls, const Listeners& listeners, const Replication& replication, Heartbeat& heartbeat)
    : disk_(disk),
      threads_(threads),
      facts_(facts),
      memory_(memory),
      tls_(tls),
      listeners_(listeners),
      replication_(replication),
      heartbeat_(heartbeat) {
  registry.settings.add({.name = "sentinels",
                         .value = config::comma_list(sentinels_),
                         .help = "Sentinels, as HOST:PORT, to which a managed node announces itself.",
                         .startup_only = true});
  registry.settings.add({.name = "host-name",
                         .value = control::host_name(host_),
                         .help = "The fleet's name for this node's machine; empty means the host of its address.",
                         .startup_only = true});
  registry.settings.add({.name = "availability-zone",
                         .value = control::zone_name(facts.zone),
                         .help = "The zone of this node's machine, for placement and for clients."});
}

void OwnSite::start() {
  if (!sentinels_.empty() && !replication_.managed()) {
    throw StartupError("sentinels offers this node to a fleet, so it needs managed yes: add that, or remove sentinels");
  }
  // Not its cgroup's limit, which the host's other nodes need not share.
  if (heartbeat_.running()) machine_memory_ = memory_.footprint().machine;
}

void OwnSite::start_announcing() {
  if (sentinels_.empty()) return;
  std::vector<net::Address> given;
  for (const std::string& text : sentinels_) {
    const Result<net::Address> address = net::parse_address(text);
    if (!address) throw StartupError("sentinels: " + address.error().message);
    given.push_back(*address);
  }
  heartbeat_.announce({std::make_shared<control::KnownSentinels>(disk_, threads_, kSentinelsFile, std::move(given)),
                       address_to_announce()});
}

topology::Site OwnSite::get() const {
  return {.host = host_, .zone = facts_.zone, .memory = machine_memory_, .announces = !sentinels_.empty()};
}

net::Address OwnSite::address_to_announce() const {
  const ReplicationOptions& options = replication_.options;
  const std::int64_t port = tls_.port(tls_.for_fleet() != nullptr);
  std::string host = net::host_to_offer(listeners_.hosts());
  if (host != net::kCallingHost || options.announce_ip.empty())
    return {std::move(host), static_cast<std::uint16_t>(port)};
  return {options.announce_ip, static_cast<std::uint16_t>(options.port_to_announce(port))};
}

}  // namespace redoubt::server
