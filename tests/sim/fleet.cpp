#include "tests/sim/fleet.h"

namespace redoubt::sim {

Fleet::Fleet(const Scenario& scenario) : Surroundings(scenario) {
  const auto add = [this](auto& hosts, char letter) {
    Host& host = hosts.emplace_back(*this);
    host.address = {fmt::format("{}{}", letter, hosts.size() - 1), 1};
    host.clock_lead = Seconds(1000) + world.up_to(Seconds(1000));
    network.attach(host);
  };
  while (sentinels.size() < scenario.sentinels) add(sentinels, 's');
  while (nodes.size() < scenario.groups * scenario.nodes_per_group) add(nodes, 'n');
  for (SentinelHost& host : sentinels) {
    for (const SentinelHost& peer : sentinels) host.peers.push_back(peer.address);
  }
  for (Host* host : network.hosts()) world.start(*host);
}

Fleet::~Fleet() {
  for (Host* host : network.hosts()) world.stop(*host);
}

std::vector<NodeHost*> Fleet::hosts_of(std::size_t group) {
  const std::size_t size = world.scenario.nodes_per_group;
  std::vector<NodeHost*> hosts;
  for (std::size_t i = 0; i < size; ++i) hosts.push_back(&nodes[group * size + i]);
  return hosts;
}

NodeHost& Fleet::host_of(const Node& node) { return *std::ranges::find(nodes, node.address, &Host::address); }

NodeHost* Fleet::primary_of(const std::string& group) {
  const Group* found = oracle.topology().groups.find(group);
  return found != nullptr ? &host_of(found->primary_node()) : nullptr;
}

bool Fleet::voters_are_settled() const {
  const auto votes = [&](const SentinelHost& host) { return oracle.topology().find_voter(host.id) != nullptr; };
  return oracle.state().header.former_voters.empty() && std::ranges::all_of(sentinels, votes);
}

}  // namespace redoubt::sim
