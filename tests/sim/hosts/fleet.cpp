#include "tests/sim/hosts/fleet.h"

#include <fmt/format.h>

#include <cstdlib>

#include "server/data/keyspace/disposal.h"
#include "server/data/keyspace/hash.h"

namespace redoubt::sim {

SlotSet slots_of_key(std::size_t key) {
  constexpr std::size_t kSlotsPerKey = kSlotCount / kKeys;
  return SlotSet::range(key * kSlotsPerKey, (key + 1) * kSlotsPerKey - 1);
}

const std::string& key_name(std::size_t key) {
  static const auto kNames = [] {
    std::array<std::string, kKeys> names;
    for (std::size_t index = 0, tag = 0; index < kKeys; ++tag) {
      names[index] = fmt::format("key{}-{}", index, tag);
      if (slots_of_key(index).contains(slot_of(names[index]))) ++index;
    }
    return names;
  }();
  return kNames[key];
}

std::string group_name(std::size_t group) { return std::string(1, static_cast<char>('a' + group)); }

Fleet::Fleet(const Scenario& setup) : scenario(setup), world(setup.seed, setup.trace) {
  ::setenv("REDOUBT_FLEET_SECRET", kFleetSecret, 1);
  server::seed_keyspace(scenario.seed);
  server::dispose_at_once();
  network.latency = scenario.latency;
  network.window = scenario.window;
  network.add(outside);
  for (std::size_t index = 0; index < scenario.sentinels; ++index) {
    hosts.push_back(&sentinels.emplace_back(world, network, fmt::format("sentinel{}", index)));
    clusterd.sentinels.push_back(hosts.back()->address());
  }
  for (SentinelHost& host : sentinels) host.peers = clusterd.sentinels;
  for (std::size_t index = 0; index < scenario.groups * scenario.nodes_per_group; ++index) {
    const std::string name =
        group_name(index / scenario.nodes_per_group) + std::to_string(index % scenario.nodes_per_group);
    hosts.push_back(&nodes.emplace_back(world, network, name));
    nodes.back().flags = [this] { return flags_for(scenario, world); };
  }
  for (std::size_t index = 0; index < scenario.spares; ++index) {
    hosts.push_back(&nodes.emplace_back(world, network, fmt::format("spare{}", index)));
  }
  for (std::size_t index = 0; index < nodes.size() && scenario.spares > 0; ++index) {
    nodes[index].flags = [this, index] {
      std::vector<std::string> addresses;
      for (const net::Address& address : clusterd.sentinels) addresses.push_back(to_string(address));
      std::vector<std::string> flags = flags_for(scenario, world);
      flags.insert(flags.end(), {"--sentinels", fmt::to_string(fmt::join(addresses, ",")), "--availability-zone",
                                 kZones[index % kZones.size()]});
      return flags;
    };
  }
  hosts.push_back(&clusterd);
  for (std::size_t index = 0; index < scenario.proxies; ++index) {
    ProxyHost& host = proxies.emplace_back(world, network, fmt::format("proxy{}", index));
    hosts.push_back(&host);
    const std::size_t group = index % scenario.groups;
    host.configuration = {.name = scenario.clustered ? kCluster : group_name(group),
                          .sentinels = clusterd.sentinels,
                          .listen = {host.address()},
                          .clients = {.label = host.name, .request_timeout = scenario.request_timeout},
                          .drain_timeout = Millis(500),
                          .directory = world.chance(0.7) ? "." : ""};
    for (std::size_t key = 0; key < kKeys; ++key) {
      if (scenario.clustered || key % scenario.groups == group) host.keys.push_back(key);
    }
  }
}

void Fleet::start() {
  for (Host* host : hosts) host->start();
}

std::vector<NodeHost*> Fleet::hosts_of(std::size_t group) {
  std::vector<NodeHost*> found;
  for (NodeHost& host : nodes) {
    if (host.group == group_name(group)) found.push_back(&host);
  }
  return found;
}

NodeHost& Fleet::host_at(const net::Address& address) { return *std::ranges::find(nodes, address.host, &Host::name); }

}  // namespace redoubt::sim
