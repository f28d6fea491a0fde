#include "clusterd/placement/layout.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "clusterd/monitoring/settings_preview.h"
#include "common/config/settings.h"

namespace redoubt::clusterd::placement {
namespace {

constexpr Seconds kFirstRest{5};  // After a failed step. It doubles with each further failure.
constexpr Seconds kLongestRest{600};

class Surveyor {
 public:
  Surveyor(const FleetState& state, const Timeline& timeline) : state_(state), timeline_(timeline) {}

  Layout survey(UnixMillis now) {
    layout_.calm_for = timeline_.calm_for();
    layout_.groups.reserve(state_.topology.groups.size());
    for (const topology::Group& group : state_.topology.groups) add_group(report_group(state_, group));
    add_spares();
    add_sentinels();
    add_jobs(now);
    return std::move(layout_);
  }

 private:
  Spot locate(const topology::Party& party, const std::optional<topology::Site>& site, bool answers) {
    const Spot spot{hosts_.try_emplace(party.host, hosts_.size()).first->second,
                    zones_.try_emplace(party.zone, zones_.size()).first->second};
    if (spot.host == layout_.hosts.size()) layout_.hosts.push_back({.mark = state_.topology.mark_of(party.host)});
    if (spot.zone == layout_.zones.size()) layout_.zones.push_back({party.zone});
    Host& host = layout_.hosts[spot.host];
    // Nodes in containers report their own limits, so the largest figure is the nearest to the machine's.
    if (site) host.memory = std::max(host.memory, site->memory);
    host.is_alive |= answers;
    layout_.zones[spot.zone].is_alive |= answers;
    return spot;
  }

  void add_group(const GroupReport& report) {
    const topology::Group& group = report.group;
    const NodeReport& primary = report.primary();
    GroupLayout& added =
        layout_.groups.emplace_back(GroupLayout{.group = &group,
                                                .demand = demand_of(settings_of(state_.topology, group)),
                                                .serves = primary.state == NodeState::kUp,
                                                .is_healthy = report.state == GroupState::kHealthy,
                                                .healthy_for = timeline_.healthy_for(group.name)});
    added.demand.data = report.data_size();
    if (primary.status != nullptr) added.demand.primary_limit = primary.status->memory_limit;
    const std::vector<topology::Successor> successors = report.successors(topology::Occasion::kSwitchover);
    for (const NodeReport& node : report.nodes) {
      if (node.is_primary) added.primary = added.seats.size();
      Seat& seat = added.seats.emplace_back(party_of(node.node.id.text, node.node.address, node.node.site));
      seat.is_lost = is_lost(state_, group, node.node);
      seat.spot = locate(seat.party, node.node.site, !seat.is_lost);
      Host& host = layout_.hosts[seat.spot.host];
      const std::uint64_t limit = node.status != nullptr ? node.status->memory_limit : 0;
      const topology::Successor& verdict = *std::ranges::find(successors, &node.node, &topology::Successor::node);
      seat.footprint = report.footprint_of(node);
      if (node.status != nullptr && node.status->node == node.node.id) seat.keeps = node.status->keeps;
      // The group's settings may have changed since it was last heard.
      if (seat.is_lost && seat.keeps) seat.keeps = added.demand.keeping_of(*seat.keeps);
      seat.priority = node.node.priority;
      seat.down_for = timeline_.down_for(seat.party.id);
      seat.in_maintenance = node.node.maintenance || host.mark.maintenance;
      seat.can_lead =
          node.is_primary || (node.state == NodeState::kUp && verdict.is_eligible() && !verdict.handicap &&
                              (limit == 0 || limit >= added.demand.data || limit == added.demand.primary_limit));
      host.committed += seat.footprint;
      ++host.nodes;
      host.primaries += node.is_primary ? 1 : 0;
    }
  }

  void add_spares() {
    for (SpareReport& spare : report_spares(state_)) {
      const control::NodeStatus& status = spare.seen->status;
      const Spot spot = locate(spare.party, status.site, spare.seen->reachable);
      layout_.spares_with_data += spare.state == SpareState::kHoldsData ? 1 : 0;
      if (spare.state == SpareState::kReady) {
        layout_.spares.push_back({.party = std::move(spare.party),
                                  .spot = spot,
                                  .memory_limit = status.memory_limit,
                                  .keeps = status.keeps.value_or(control::Keeping::kNothing)});
      }
    }
    // So that every daemon makes the same plan.
    std::ranges::sort(layout_.spares, {},
                      [](const Spare& spare) -> const net::Address& { return spare.party.address; });
  }

  void add_sentinels() {
    const auto seat_of = [&](const auto& sentinel, bool is_live, Millis since) {
      topology::Party party = party_of(sentinel.id.text, sentinel.address, sentinel.site);
      const Spot spot = locate(party, sentinel.site, is_live);
      return SentinelSeat{std::move(party), spot, is_live, sentinel.site && sentinel.site->announces, since};
    };
    for (const topology::Voter& voter : state_.topology.voters) {
      const bool is_live = find_live_sentinel(state_, voter) != nullptr;
      layout_.voters.push_back(seat_of(voter, is_live, timeline_.down_for(voter.id.text)));
    }
    for (const control::ObservedSentinel& standby : state_.observations.standbys) {
      if (!standby.reachable || state_.topology.find_voter(standby.id) != nullptr) continue;
      if (standby.format < state_.topology.format) continue;
      layout_.standbys.push_back(seat_of(standby, true, timeline_.standby_for(standby.id.text)));
    }
    std::ranges::sort(layout_.standbys, {},
                      [](const SentinelSeat& each) -> const net::Address& { return each.party.address; });
  }

  void book(const topology::Job& job, const topology::PlacementStep& step) {
    auto* group = const_cast<GroupLayout*>(layout_.find_group(step.group));
    (group != nullptr ? group->job : layout_.voters_job) = job.id;
    const auto host = hosts_.find(step.to.host);
    if (group == nullptr || host == hosts_.end() || step.kind != topology::PlacementStep::Kind::kReplaceNode ||
        step.state != topology::PlacementStep::State::kPending) {
      return;
    }
    layout_.hosts[host->second].committed += group->seats[group->primary].footprint;
    ++layout_.hosts[host->second].nodes;
  }

  void add_jobs(UnixMillis now) {
    struct Failures {
      int count = 0;
      Millis ago = Millis::max();
    };
    std::map<std::pair<std::string, std::string>, Failures> failures;
    for (const topology::Job& job : state_.topology.jobs) {
      if (!job.placement) continue;
      const Millis ago = job.finished() ? std::chrono::abs(now - job.finished_at) : Millis(0);
      for (const topology::PlacementStep& step : *job.placement) {
        if (step.state == topology::PlacementStep::State::kDone) continue;
        if (job.state == topology::JobState::kCancelled) {
          if (ago < kLongestRest) layout_.cancelled.insert(step.group);
        } else if (step.has_ended()) {
          Failures& known = failures[{step.group, step.to.id}];
          known = {known.count + 1, std::min(known.ago, ago)};
        } else {
          book(job, step);
        }
      }
    }
    for (const auto& [attempt, known] : failures) {
      const Seconds rest = std::min(kLongestRest, kFirstRest * (1 << std::min(known.count - 1, 10)));
      if (known.ago < rest) layout_.shunned.insert(attempt);
    }
  }

  const FleetState& state_;
  const Timeline& timeline_;
  Layout layout_;
  std::unordered_map<std::string, std::size_t> hosts_;
  std::unordered_map<std::string, std::size_t> zones_;
};

}  // namespace

std::optional<std::size_t> Layout::find_host(std::string_view name) const {
  const auto found = std::ranges::find_if(hosts, [&](const Host& host) { return host.mark.name == name; });
  return found == hosts.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - hosts.begin()));
}

const GroupLayout* Layout::find_group(std::string_view name) const {
  const auto name_of = [](const GroupLayout& each) { return std::string_view(each.group->name); };
  const auto found = std::ranges::lower_bound(groups, name, {}, name_of);
  return found != groups.end() && name_of(*found) == name ? &*found : nullptr;
}

Layout survey_layout(const FleetState& state, const Timeline& timeline, UnixMillis now) {
  return Surveyor(state, timeline).survey(now);
}

Demand demand_of(const topology::NodeSettings& settings) {
  Demand demand;
  for (const topology::NodeSetting& setting : settings) {
    const std::string& value = setting.value;
    if (setting.name == "maxmemory") demand.limit = static_cast<std::uint64_t>(config::parse_bytes(value).value_or(0));
    if (setting.name == "appendonly") demand.logs = value == "yes";
    if (setting.name == "appendfsync") demand.syncs = value == "always";
    if (setting.name == "save") demand.saves = !value.empty();
  }
  return demand;
}

control::Keeping Demand::keeping_of(control::Keeping own) const {
  using enum control::Keeping;
  if (logs.value_or(own >= kLog)) return syncs.value_or(own == kSyncedLog) ? kSyncedLog : kLog;
  return saves.value_or(own == kSnapshots) ? kSnapshots : kNothing;
}

}  // namespace redoubt::clusterd::placement
