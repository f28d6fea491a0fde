#include "clusterd/health/spread_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd {

namespace {

using topology::Severity;

// What is crowded into one host or zone.
struct Crowding {
  std::vector<std::string> groups;
  std::vector<std::string> losing_data;
  bool quorum = false;
  bool is_avoidable = false;  // With the zones that there are.

  bool exists() const { return quorum || !groups.empty(); }
};

bool is_above_share(std::size_t held, std::size_t all, std::size_t zones) { return held * zones >= all + zones; }

class SpreadCheck {
 public:
  SpreadCheck(const FleetState& state, const HostMap& map, std::vector<Finding>& findings)
      : state_(state), map_(map), findings_(findings) {
    for (const Finding& finding : findings) {
      if (finding.code == "single_host") told_.insert(finding.group);
      quorum_told_ = quorum_told_ || finding.code == "quorum_at_risk";
    }
    for (const auto& [name, zone] : map.zones) {
      const auto takes_nodes = [&](const std::string& host_name) {
        const HostReport& host = map.hosts.at(host_name);
        return !host.mark.drained && !(host.nodes.empty() && host.spares.empty());
      };
      if (zone.state() == HostState::kDown) continue;
      ++live_zones_;
      node_zones_ += std::ranges::any_of(zone.hosts, takes_nodes) ? 1 : 0;
    }
  }

  // Hosts go first, so that a zone does not repeat what one of its hosts has said.
  void run() {
    if (map_.hosts.size() > 1) {
      std::vector<Crowding> found;
      for (const auto& [name, host] : map_.hosts) {
        if (Crowding crowding = crowding_in(host); crowding.exists()) {
          report_host(name, host, crowding);
          found.push_back(std::move(crowding));
        }
      }
      for (const Crowding& crowding : found) {
        told_.insert(crowding.groups.begin(), crowding.groups.end());
        quorum_told_ = quorum_told_ || crowding.quorum;
      }
    }
    for (const auto& [name, host] : map_.hosts) {
      if (host.zones_differ) report_mixed_zones(name);
    }
    if (map_.zones.size() < 2) return;
    for (const auto& [name, zone] : map_.zones) {
      if (const Crowding crowding = crowding_in(zone); crowding.exists()) report_zone(name, crowding);
    }
  }

 private:
  Crowding crowding_in(const FailureDomain& domain) const {
    const std::size_t voters = state_.topology.voters.size();
    Crowding crowding{.quorum = !quorum_told_ && !Votes{voters, voters - domain.voters}.has_majority()};
    crowding.is_avoidable = crowding.quorum && is_above_share(domain.voters, voters, live_zones_);
    for (const GroupImpact& impact : domain.impact.groups) {
      if (impact.nodes_lost < 2 || !impact.is_harmful() || told_.contains(impact.group)) continue;
      const topology::Group& group = *state_.topology.groups.find(impact.group);
      const std::size_t elsewhere = group.nodes.size() - impact.nodes_lost;
      const std::size_t needed = group.is_sync() ? group.min_in_sync() : 1;
      const bool is_crowded = elsewhere < needed || impact.stoppage == Stoppage::kNoSuccessor;
      if (!is_crowded || needed >= group.nodes.size()) continue;
      crowding.groups.push_back(impact.group);
      if (impact.loses_data) crowding.losing_data.push_back(impact.group);
      crowding.is_avoidable = crowding.is_avoidable || is_above_share(impact.nodes_lost, group.size(), node_zones_);
    }
    return crowding;
  }

  Finding finding_for(const std::string& subject, const FailureDomain& domain, const Crowding& crowding) const {
    std::vector<std::string> harms;
    std::vector<std::string> facts;
    if (!crowding.groups.empty()) {
      const std::size_t count = crowding.groups.size();
      harms.push_back("stop writes to " + (count == 1 ? "group " + crowding.groups.front() : counted(count, "group")));
      facts.push_back(fmt::format("It holds too many of the nodes of {}.", listed(crowding.groups)));
    }
    if (!crowding.losing_data.empty())
      facts.push_back(fmt::format("It holds every whole copy of {}.", listed(crowding.losing_data)));
    if (crowding.quorum) {
      harms.emplace_back("cost the sentinels their quorum");
      facts.push_back(fmt::format("It runs {} of the {} sentinels, and without a majority no group can fail over.",
                                  domain.voters, state_.topology.voters.size()));
    }
    return {.summary = fmt::format("The loss of {} would {}.", subject, listed(harms)),
            .detail = fmt::format("{}", fmt::join(facts, " ")),
            .groups = crowding.groups};
  }

  void report_host(const std::string& name, const HostReport& host, const Crowding& crowding) {
    Finding finding = finding_for("host " + name, host, crowding);
    finding.code = "host_at_risk";
    finding.action = "Start spares or sentinels on other hosts, and run `redoubt balance`.";
    finding.host = name;
    finding.zone = host.zone;
    findings_.push_back(std::move(finding));
  }

  void report_zone(const std::string& name, const Crowding& crowding) {
    Finding finding = finding_for("zone " + name, map_.zones.at(name), crowding);
    finding.code = "zone_at_risk";
    finding.severity = crowding.is_avoidable ? Severity::kWarning : Severity::kInfo;
    finding.action = crowding.is_avoidable
                         ? "Start spares or sentinels in the other zones, and run `redoubt balance`."
                         : "No better spread is possible over the zones that are up. Add a host in another zone.";
    finding.zone = name;
    findings_.push_back(std::move(finding));
  }

  void report_mixed_zones(const std::string& name) {
    findings_.push_back(
        {.code = "host_zones_differ",
         .severity = Severity::kInfo,
         .summary = fmt::format("What runs on host {} names more than one zone.", name),
         .detail = "Each node and sentinel counts for the zone that it names, though they fail together.",
         .action = "Give them all the same availability-zone, or each machine a host-name of its own.",
         .host = name});
  }

  const FleetState& state_;
  const HostMap& map_;
  std::vector<Finding>& findings_;
  std::set<std::string> told_;  // The groups whose crowding has a finding already.
  bool quorum_told_ = false;
  std::size_t live_zones_ = 0;
  std::size_t node_zones_ = 0;  // The live ones that could be given a node.
};

}  // namespace

void check_spread(const FleetState& state, const HostMap& map, std::vector<Finding>& findings) {
  if (!state.stale_reason) SpreadCheck(state, map, findings).run();
}

}  // namespace redoubt::clusterd
