#include "clusterd/hosts/host_map.h"

#include <algorithm>

namespace redoubt::clusterd {

HostState FailureDomain::state() const {
  if (answering == 0 && (down > 0 || members == 0)) return HostState::kDown;
  return answering == members && down == 0 ? HostState::kUp : HostState::kDegraded;
}

std::size_t HostReport::primaries() const {
  return static_cast<std::size_t>(std::ranges::count_if(nodes, &HostedNode::is_primary));
}

std::vector<FailureDomain*> HostMapper::Place::domains() const {
  if (zone == nullptr) return {host};
  return {host, zone};
}

HostMapper::HostMapper(const FleetState& state) : state_(state) {
  const topology::Topology& topology = state.topology;
  std::map<topology::NodeId, const control::ObservedSpare*> spares;
  for (const control::ObservedSpare& spare : state.observations.spares) spares[spare.status.node] = &spare;
  // Every host's zone must be known before its first member is counted.
  for (const topology::Group& group : topology.groups) {
    for (const topology::Node& node : group.nodes) {
      note_site(node.site, node.address);
      spares.erase(node.id);
    }
  }
  for (const auto& [id, spare] : spares) {
    note_site(spare->status.site, spare->address);
    spares_.push_back(spare);
  }
  for (const topology::Voter& voter : topology.voters) note_site(voter.site, voter.address);
  for (const control::ObservedSentinel& standby : state.observations.standbys) {
    if (topology.find_voter(standby.id) == nullptr) note_site(standby.site, standby.address);
  }
  for (const topology::HostMark& mark : topology.host_marks.value_or(std::vector<topology::HostMark>())) {
    map_.hosts[mark.name].mark = mark;
  }
  add_spares();
  add_sentinels();
}

void HostMapper::note_site(const std::optional<topology::Site>& site, const net::Address& address) {
  HostReport& host = map_.hosts[topology::host_of(site, address)];
  if (!site) return;
  host.memory = std::max(host.memory, site->memory);
  if (site->zone.empty() || site->zone == host.zone || host.zones_differ) return;
  host.zones_differ = !host.zone.empty();
  host.zone = host.zones_differ ? "" : site->zone;
}

HostMapper::Place HostMapper::count_member(const std::optional<topology::Site>& site, const net::Address& address,
                                           bool answers, bool down) {
  const std::string& name = topology::host_of(site, address);
  Place place{&map_.hosts[name]};
  if (const std::string& zone = site && !site->zone.empty() ? site->zone : place.host->zone; !zone.empty()) {
    place.zone = &map_.zones[zone];
    std::vector<std::string>& hosts = place.zone->hosts;
    const auto at = std::ranges::lower_bound(hosts, name);
    if (at == hosts.end() || *at != name) hosts.insert(at, name);
  }
  for (FailureDomain* domain : place.domains()) {
    ++domain->members;
    domain->answering += answers ? 1 : 0;
    domain->down += down ? 1 : 0;
  }
  return place;
}

void HostMapper::add_spares() {
  for (const control::ObservedSpare* spare : spares_) {
    const Place place = count_member(spare->status.site, spare->address, spare->reachable, !spare->reachable);
    place.host->spares.push_back({spare->status.node, spare->address, spare->reachable});
  }
}

void HostMapper::add_sentinels() {
  for (const topology::Voter& voter : state_.topology.voters) {
    const bool is_up = find_live_sentinel(state_, voter) != nullptr;
    const Place place = count_member(voter.site, voter.address, is_up, !is_up);
    place.host->sentinels.push_back({voter.id, voter.address, is_up, /*votes=*/true});
    live_voters_ += is_up ? 1 : 0;
    for (FailureDomain* domain : place.domains()) {
      ++domain->voters;
      domain->live_voters += is_up ? 1 : 0;
      if (is_up && std::ranges::count(vital_, domain) == 0) vital_.push_back(domain);
    }
  }
  std::erase_if(vital_, [&](const FailureDomain* domain) {
    return Votes{state_.topology.voters.size(), live_voters_ - domain->live_voters}.has_majority();
  });
  for (const control::ObservedSentinel& standby : state_.observations.standbys) {
    if (state_.topology.find_voter(standby.id) != nullptr) continue;
    const Place place = count_member(standby.site, standby.address, standby.reachable, !standby.reachable);
    place.host->sentinels.push_back({standby.id, standby.address, standby.reachable, /*votes=*/false});
  }
}

void HostMapper::add(const GroupReport& report) {
  std::vector<Place> places;
  std::vector<FailureDomain*> concerned = vital_;
  for (const NodeReport& each : report.nodes) {
    const topology::Node& node = each.node;
    const Place place =
        places.emplace_back(count_member(node.site, node.address, each.reachable, each.state == NodeState::kDown));
    place.host->nodes.push_back(
        {node.id, node.address, node.run, report.group.name, each.is_primary, each.state, each.in_sync});
    place.host->promised += report.footprint_of(each);
    if (each.history != nullptr && each.is_up())
      place.host->used += static_cast<std::uint64_t>(each.history->latest->used_memory);
    if (each.state == NodeState::kDown && !each.reachable) continue;  // It is lost already.
    for (FailureDomain* domain : place.domains()) {
      if (std::ranges::count(concerned, domain) == 0) concerned.push_back(domain);
    }
  }
  for (FailureDomain* domain : concerned) {
    const auto is_lost = [&](const NodeReport& node) {
      return places[static_cast<std::size_t>(&node - report.nodes.data())].is_in(domain);
    };
    const Votes votes{state_.topology.voters.size(), live_voters_ - domain->live_voters};
    GroupImpact impact = predict_impact(report, state_.topology.quorum_of(report.group), votes, is_lost);
    if (impact.fails_over || impact.is_harmful()) domain->impact.groups.push_back(std::move(impact));
  }
}

HostMap HostMapper::finish() && {
  const auto complete = [&](FailureDomain& domain) {
    domain.impact.votes = {state_.topology.voters.size(), live_voters_ - domain.live_voters};
    sort_worst_first(domain.impact.groups);
  };
  for (auto& [name, host] : map_.hosts) complete(host);
  for (auto& [name, zone] : map_.zones) complete(zone);
  return std::move(map_);
}

HostMap map_hosts(const FleetState& state) {
  HostMapper mapper(state);
  for (const topology::Group& group : state.topology.groups) mapper.add(report_group(state, group));
  return std::move(mapper).finish();
}

std::string_view to_string(HostState state) {
  constexpr std::string_view kNames[] = {"up", "degraded", "down"};
  return kNames[static_cast<int>(state)];
}

}  // namespace redoubt::clusterd
