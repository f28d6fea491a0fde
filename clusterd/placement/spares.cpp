#include "clusterd/placement/spares.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

namespace redoubt::clusterd::placement {
namespace {

using Homes = std::map<topology::GroupId, const topology::Group*>;

// Files can be further ahead than their label says, so only the epoch is trusted.
bool may_hold_lost_writes(const topology::Group& group, topology::Position position) {
  if (position.epoch > group.epoch || std::ranges::any_of(group.losses, &topology::Loss::is_open_fork)) return true;
  if (position.epoch == topology::Epoch{}) return !group.losses.empty();
  return group.has_left_behind({position.epoch, topology::ReplOffset{std::numeric_limits<std::uint64_t>::max()}});
}

bool keeps_files(const control::NodeStatus* status) {
  return status != nullptr && status->keeps.value_or(control::Keeping::kNothing) != control::Keeping::kNothing;
}

void judge_data(const FleetState& state, SpareReport& spare, const Homes& homes) {
  const control::NodeStatus& status = spare.seen->status;
  const auto home = homes.find(status.home);
  spare.state = SpareState::kHoldsData;
  if (home == homes.end()) {
    spare.reason = status.home.empty() ? "It holds data of unknown origin."
                                       : "It holds data of a group that this fleet no longer has.";
  } else if (const GroupReport report = report_group(state, *home->second); report.state == GroupState::kDown) {
    spare.rescues = home->second;
    spare.reason = fmt::format("It holds a copy of group {}, which is down and may need it. See `redoubt doctor`.",
                               home->second->name);
  } else if (may_hold_lost_writes(*home->second, status.position)) {
    spare.reason = fmt::format("It may hold writes that group {} has lost.", home->second->name);
  } else if (keeps_files(&status) && std::ranges::none_of(report.nodes, keeps_files, &NodeReport::status)) {
    spare.reason = fmt::format("It holds an old copy of group {} on disk, and no node of that group keeps files.",
                               home->second->name);
  } else {
    spare.stale_copy_of = home->second;
    spare.reason = fmt::format("It holds an old copy of group {}, which is discarded once that group is healthy.",
                               home->second->name);
  }
}

// Empty if nothing excludes it.
std::string exclusion_of(const topology::Topology& topology, const SpareReport& spare) {
  const topology::HostMark mark = topology.mark_of(spare.party.host);
  const control::NodeStatus& status = spare.seen->status;
  if (mark.drained) return "Its host is drained.";
  if (mark.maintenance) return "Its host is in maintenance.";
  if (status.loading) return "It is still reading its files.";
  return status.disk_failing || status.disk_hung ? "It cannot write to its disk." : "";
}

}  // namespace

std::vector<SpareReport> report_spares(const FleetState& state) {
  std::vector<SpareReport> spares;
  if (state.observations.spares.empty()) return spares;
  const topology::Topology& topology = state.topology;
  std::set<std::string_view> members;
  Homes homes;
  for (const topology::Group& group : topology.groups) {
    homes.emplace(topology::group_id(topology.fleet, group), &group);
    for (const topology::Node& node : group.nodes) members.insert(node.id.text);
  }
  std::map<std::string_view, std::string_view> booked;
  for (const topology::Job& job : topology.jobs) {
    if (!job.placement || job.finished()) continue;
    for (const topology::PlacementStep& step : *job.placement) {
      if (!step.has_ended()) booked.emplace(step.to.id, job.id.text);
    }
  }
  for (const control::ObservedSpare& seen : state.observations.spares) {
    if (members.contains(seen.status.node.text)) continue;
    SpareReport& spare = spares.emplace_back(&seen, party_of(seen.status.node.text, seen.address, seen.status.site));
    if (!seen.reachable) {
      spare.state = SpareState::kDown;
      spare.reason = "It does not answer.";
    } else if (spare.reason = exclusion_of(topology, spare); !spare.reason.empty()) {
      // A drained host's copies may be all that a group has left.
      SpareReport judged = spare;
      if (seen.status.holds_data) judge_data(state, judged, homes);
      spare.rescues = judged.rescues;
      spare.state = SpareState::kExcluded;
    } else if (seen.status.holds_data) {
      judge_data(state, spare, homes);
    } else if (const auto job = booked.find(spare.party.id); job != booked.end()) {
      spare.state = SpareState::kExcluded;
      spare.reason = fmt::format("Job {} is about to place it.", job->second);
    }
  }
  return spares;
}

std::optional<SpareReport> spare_named(const FleetState& state, std::string_view id_or_address) {
  std::optional<SpareReport> found;
  for (SpareReport& spare : report_spares(state)) {
    if (spare.party.id != id_or_address && net::to_string(spare.party.address) != id_or_address) continue;
    if (!found || spare.seen->reachable) found = std::move(spare);
  }
  return found;
}

std::string_view to_string(SpareState state) {
  constexpr std::string_view kNames[] = {"ready", "down", "holds_data", "excluded"};
  return kNames[static_cast<int>(state)];
}

std::vector<std::string> discard_command(const control::NodeStatus& spare) {
  return {"REDOUBT", "ADOPTION", "DISCARD", spare.run.text, spare.home.text};
}

topology::Party party_of(std::string id, const net::Address& address, const std::optional<topology::Site>& site) {
  return {std::move(id), address, topology::host_of(site, address), std::string(topology::zone_of(site))};
}

}  // namespace redoubt::clusterd::placement
