#include "clusterd/health/outage_findings.h"

#include <algorithm>
#include <set>

#include "clusterd/monitoring/wording.h"
#include "clusterd/placement/mending.h"

namespace redoubt::clusterd {

namespace {

using topology::Severity;

// A host or zone in which nothing answers.
struct Outage {
  std::string zone;  // Empty for one host.
  std::vector<std::string> hosts;
  std::set<std::string> groups;
  std::set<topology::NodeId> nodes;
  std::set<topology::SentinelId> voters;
  std::size_t spares = 0;
  bool in_maintenance = true;  // All its hosts are.

  // From the findings that it stands for.
  std::set<std::string> failed_over;
  std::set<std::string> fragile;
  std::optional<topology::EventId> failover;

  void add_host(const std::string& name, const HostReport& host) {
    hosts.push_back(name);
    spares += host.mark.drained ? 0 : host.spares.size();
    in_maintenance = in_maintenance && host.mark.maintenance;
    for (const HostedNode& node : host.nodes) {
      groups.insert(node.group);
      nodes.insert(node.id);
    }
    for (const HostedSentinel& sentinel : host.sentinels) {
      if (sentinel.votes) voters.insert(sentinel.id);
    }
  }

  bool is_harmless() const { return nodes.empty() && voters.empty(); }
};

std::vector<Outage> find_outages(const HostMap& map) {
  std::vector<Outage> outages;
  std::set<std::string_view> covered;
  const auto is_down = [&](const std::string& name) { return map.hosts.at(name).state() == HostState::kDown; };
  for (const auto& [name, zone] : map.zones) {
    if (zone.hosts.size() < 2 || !std::ranges::all_of(zone.hosts, is_down)) continue;
    Outage& outage = outages.emplace_back(Outage{.zone = name});
    for (const std::string& host : zone.hosts) {
      outage.add_host(host, map.hosts.at(host));
      covered.insert(host);
    }
  }
  for (const auto& [name, host] : map.hosts) {
    // The silence of a lone process says nothing of its machine, and has a finding of its own.
    if (host.members < 2 || !is_down(name) || covered.contains(name)) continue;
    outages.emplace_back().add_host(name, host);
  }
  std::erase_if(outages, [](const Outage& outage) { return outage.is_harmless() && outage.spares == 0; });
  return outages;
}

// Whether the finding is only an effect of some outage, which then tells of it.
bool absorb_effect(const FleetState& state, std::vector<Outage>& outages, const Finding& finding) {
  if (finding.code == "sentinel_down") {
    return std::ranges::all_of(state.topology.voters, [&](const topology::Voter& voter) {
      return find_live_sentinel(state, voter) != nullptr ||
             std::ranges::any_of(outages, [&](const Outage& outage) { return outage.voters.contains(voter.id); });
    });
  }
  const bool is_fragility = finding.code == "no_spare_replica" || finding.code == "no_failover_candidate";
  bool absorbed = false;
  for (Outage& outage : outages) {
    if (is_fragility && outage.groups.contains(finding.group)) {
      outage.fragile.insert(finding.group);
      absorbed = true;
    } else if (finding.code == "node_down" && outage.nodes.contains(finding.node)) {
      if (finding.failover) outage.failed_over.insert(finding.group);
      outage.failover = std::max(outage.failover, finding.failover);
      absorbed = true;
    }
  }
  return absorbed;
}

std::string groups_named(const std::set<std::string>& names) {
  const std::vector<std::string> all(names.begin(), names.end());
  return fmt::format("{} {}", all.size() == 1 ? "group" : "groups", listed(all));
}

std::string effects_of(const Outage& outage, std::optional<Millis> age) {
  std::vector<std::string> lost;
  if (!outage.voters.empty()) lost.push_back(counted(outage.voters.size(), "sentinel"));
  if (outage.spares > 0) lost.push_back(counted(outage.spares, "spare"));
  if (!outage.nodes.empty())
    lost.push_back(fmt::format("{} of {}", counted(outage.nodes.size(), "node"), groups_named(outage.groups)));
  std::string text = fmt::format(
      "Nothing {}: {}.", age >= Seconds(1) ? "has answered there for " + spoken(*age) : "answers there", listed(lost));
  if (!outage.failed_over.empty())
    text += fmt::format(" The sentinels failed over {}.", groups_named(outage.failed_over));
  if (!outage.fragile.empty()) text += fmt::format(" One more failure would stop {}.", groups_named(outage.fragile));
  return text;
}

// When the last of its nodes was first suspected, by the sentinels' clocks.
std::optional<UnixMillis> start_of(const FleetState& state, const Outage& outage) {
  std::optional<UnixMillis> start;
  for (const topology::NodeId& node : outage.nodes) {
    const auto seen = state.observations.nodes.find(node);
    if (seen == state.observations.nodes.end() || seen->second.suspicions.empty()) continue;
    const UnixMillis first = std::ranges::min(seen->second.suspicions, {}, &topology::Suspicion::at).at;
    start = std::max(start.value_or(first), first);
  }
  return start;
}

const topology::Job* job_replacing(const topology::Topology& topology, const Outage& outage) {
  const auto leaves = [&](const topology::PlacementStep& step) {
    return !step.has_ended() && (outage.nodes.contains({step.from.id}) || outage.voters.contains({step.from.id}));
  };
  for (const topology::Job& job : topology.jobs) {
    if (!job.finished() && job.placement && std::ranges::any_of(*job.placement, leaves)) return &job;
  }
  return nullptr;
}

// The shortest replace_after of the groups that repair looks after.
std::optional<Millis> repair_delay(const topology::Topology& topology, const Outage& outage) {
  std::optional<Millis> shortest;
  for (const std::string& name : outage.groups) {
    const topology::Group& group = *topology.groups.find(name);
    const Millis delay = group.settings.replace_after;
    if (delay > Millis(0) && !group.settings.maintenance && !group.stock)
      shortest = std::min(shortest.value_or(delay), delay);
  }
  return shortest;
}

std::string remedy_for(const FleetState& state, const Outage& outage, bool is_whole_zone) {
  if (outage.is_harmless()) return "No group depends on it.";
  if (outage.in_maintenance) return "It is in maintenance, so it is expected back and nothing on it is replaced.";
  if (state.stale_reason) return "Nothing is replaced until the sentinels have a quorum again.";
  if (const topology::Job* job = job_replacing(state.topology, outage))
    return fmt::format("Job {} is replacing what ran there.", job->id.text);
  if (state.outlook != nullptr && state.outlook->wide_outage) return "Repair has stopped to ask.";
  if (outage.nodes.empty())
    return "Repair gives a lost vote to a standby, if there is one, after replace-sentinel-after.";
  const std::optional<Millis> delay = repair_delay(state.topology, outage);
  if (!delay) return "Repair leaves its groups alone: they are in maintenance, stock, or have replace_after_ms 0.";
  if (std::ranges::none_of(state.observations.spares, &control::ObservedSpare::reachable))
    return "There is no spare to take the place of its nodes.";
  if (is_whole_zone) {
    return fmt::format("Its zone may return, so repair crowds no group into the other zones until {} have passed.",
                       spoken(*delay * placement::kZonePatience));
  }
  return fmt::format("Repair replaces its nodes once they have been down for {}, if spares fit.", spoken(*delay));
}

Finding finding_of(const FleetState& state, const HostMap& map, const Outage& outage, UnixMillis now) {
  const std::optional<UnixMillis> start = start_of(state, outage);
  Finding finding{.severity = outage.is_harmless() ? Severity::kInfo : Severity::kWarning,
                  .detail = effects_of(outage, start ? std::optional(now - *start) : std::nullopt),
                  .failover = outage.failover,
                  .groups = {outage.groups.begin(), outage.groups.end()}};
  if (outage.zone.empty()) {
    finding.code = "host_down";
    finding.host = outage.hosts.front();
    finding.zone = map.hosts.at(finding.host).zone;
    finding.summary =
        fmt::format("Host {}{} is down.", finding.host, finding.zone.empty() ? "" : " in zone " + finding.zone);
    finding.action = "Start it, or repair the network to it. What runs there rejoins by itself.";
  } else {
    finding.code = "zone_down";
    finding.zone = outage.zone;
    finding.summary = fmt::format("Zone {} is down, with hosts {}.", outage.zone, listed(outage.hosts));
    finding.action = "Start its hosts, or repair the network to them. What runs there rejoins by itself.";
  }
  const bool is_whole_zone = !finding.zone.empty() && map.zones.at(finding.zone).state() == HostState::kDown;
  finding.detail += " " + remedy_for(state, outage, is_whole_zone);
  if (outage.in_maintenance) {
    finding.action += " Then end the maintenance.";
  } else if (!outage.is_harmless()) {
    finding.action += " If it is gone for good, see that other hosts have spares, and run `redoubt repair`.";
  }
  return finding;
}

}  // namespace

void name_outages(const FleetState& state, const HostMap& map, UnixMillis now, std::vector<Finding>& findings) {
  std::vector<Outage> outages = find_outages(map);
  std::erase_if(findings, [&](const Finding& finding) { return absorb_effect(state, outages, finding); });
  // A cause goes before the other findings of its severity.
  std::vector<Finding> causes;
  for (const Outage& outage : outages) causes.push_back(finding_of(state, map, outage, now));
  findings.insert(findings.begin(), causes.begin(), causes.end());

  for (const auto& [name, host] : map.hosts) {
    const auto is_told = [&](const Outage& outage) {
      return outage.in_maintenance && std::ranges::count(outage.hosts, name) > 0;
    };
    if (!host.mark.maintenance || std::ranges::any_of(outages, is_told)) continue;
    findings.push_back({.code = "host_maintenance",
                        .summary = fmt::format("Host {} is in maintenance.", name),
                        .detail = "Nothing on it is replaced while it is down, and it is given nothing new.",
                        .action = "End its maintenance when the work is done, with `redoubt host set`.",
                        .host = name,
                        .zone = host.zone});
  }
}

}  // namespace redoubt::clusterd
