#include "clusterd/placement/mending.h"

#include <fmt/format.h>

#include <algorithm>

#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd::placement {
namespace {

using topology::JobKind;

constexpr Seconds kHealthyBeforeDiscard{1};

void note_lacks(Outlook& outlook, const Plan& plan, const std::string& host) {
  Outlook::Lack lack{host};
  for (const Shortfall& each : plan.unmet) {
    if (each.lacks_member) lack.sentences.push_back(each.text);
  }
  if (!lack.sentences.empty()) outlook.lacks.push_back(std::move(lack));
}

std::string describe_primaries(const Layout& layout) {
  const auto busiest = std::ranges::max_element(layout.hosts, {}, &Host::primaries);
  const auto hosts = static_cast<std::size_t>(std::ranges::count_if(layout.hosts, &Host::nodes));
  const auto leading = static_cast<std::size_t>(std::ranges::count_if(layout.hosts, &Host::primaries));
  return fmt::format("Of {}, {} the primaries, and host {} has {} of the {}.", counted(hosts, "host"),
                     leading == 1 ? "1 runs" : fmt::format("{} run", leading), busiest->mark.name, busiest->primaries,
                     layout.groups.size());
}

void judge_spares(const FleetState& state, const Timeline& timeline, Mending& mending) {
  for (const SpareReport& spare : report_spares(state)) {
    if (spare.state != SpareState::kHoldsData || spare.rescues != nullptr) continue;
    const topology::Group* home = spare.stale_copy_of;
    if (home == nullptr) {
      mending.outlook.hoards.push_back({net::to_string(spare.party.address), spare.reason});
    } else if (!home->settings.maintenance && timeline.healthy_for(home->name) >= kHealthyBeforeDiscard) {
      mending.discards.push_back(*spare.seen);
    }
  }
}

bool is_being_drained(const topology::Topology& topology, const std::string& host) {
  return std::ranges::any_of(topology.jobs,
                             [&](const topology::Job& job) { return !job.finished() && job.host == host; });
}

}  // namespace

Mending decide_mending(const FleetState& state, const Timeline& timeline, const Policy& policy, UnixMillis now) {
  Mending mending;
  if (state.stale_reason || !state.topology.is_upgraded()) return mending;
  Outlook& outlook = mending.outlook;
  judge_spares(state, timeline, mending);
  const Layout surveyed = survey_layout(state, timeline, now);
  if (std::optional<std::string> outage = find_wide_outage(surveyed)) {
    const auto is_due = [](const GroupLayout& group) {
      const Millis delay = group.group->settings.replace_after;
      const auto is_overdue = [&](const Seat& seat) { return seat.down_for >= delay && !seat.in_maintenance; };
      return delay > Millis(0) && group.job.empty() && std::ranges::any_of(group.seats, is_overdue);
    };
    const Millis longest = std::ranges::max(surveyed.voters, {}, &SentinelSeat::since).since;
    const bool is_voter_due = policy.replace_sentinel_after > Millis(0) && longest >= policy.replace_sentinel_after;
    if (is_voter_due || std::ranges::any_of(surveyed.groups, is_due)) outlook.wide_outage = std::move(outage);
    mending.discards.clear();
    return mending;
  }

  // One job starts at a time, and the plans after it are made only for what they lack.
  const auto consider = [&](JobKind kind, const Plan& plan, const std::optional<std::string>& host = {}) {
    if (mending.job || plan.steps.empty()) return;
    mending.job = job_for(kind, {.steps = plan.steps, .unmet = host ? plan.unmet : std::vector<Shortfall>()}, policy);
    mending.job->host = host;
  };
  Layout layout = surveyed;
  const Plan repair = plan_repair(layout, policy, Initiative::kUnasked);
  consider(JobKind::kRepair, repair);
  note_lacks(outlook, repair, "");
  for (std::size_t host = 0; host < layout.hosts.size(); ++host) {
    const topology::HostMark& mark = surveyed.hosts[host].mark;
    if (!mark.drained || mark.maintenance || is_being_drained(state.topology, mark.name)) continue;
    const Plan drain = plan_host_drain(layout, host, Initiative::kUnasked);
    consider(JobKind::kHostDrain, drain, mark.name);
    note_lacks(outlook, drain, mark.name);
  }
  const auto is_busy = [](const GroupLayout& group) { return !group.job.empty(); };
  if (mending.job || std::ranges::any_of(surveyed.groups, is_busy)) return mending;
  consider(JobKind::kBalance, plan_balance(layout, Initiative::kUnasked));
  layout = surveyed;
  outlook.switchovers = plan_even_primaries(layout).steps.size();
  if (outlook.switchovers > 0) outlook.uneven = describe_primaries(surveyed);
  return mending;
}

topology::Job job_for(JobKind kind, const Plan& plan, const Policy& policy) {
  constexpr std::size_t kMostQuoted = 3;
  std::vector<std::string> unmet;
  for (const Shortfall& each : plan.unmet) {
    if (kind == JobKind::kHostDrain || (kind == JobKind::kRepair && (each.lacks_member || each.lacks_primary))) {
      unmet.push_back(each.text);
    }
  }
  if (const std::size_t count = unmet.size(); count > kMostQuoted) {
    unmet.resize(kMostQuoted);
    unmet.push_back(fmt::format("A dry run lists {} more.", count - kMostQuoted));
  }
  if (!unmet.empty() && kind == JobKind::kHostDrain) {
    unmet.emplace_back("The host stays drained, and is emptied as soon as that can be done.");
  }
  return {.kind = kind,
          .max_parallel_moves = policy.parallel_copies,
          .error = fmt::to_string(fmt::join(unmet, " ")),
          .placement = plan.steps};
}

control::Propose proposal_to_start(const topology::Topology& topology, topology::Job job) {
  std::set<std::string> groups;
  for (const topology::PlacementStep& step : *job.placement) groups.insert(step.group);
  control::Propose proposal{.change = topology::StartPlacement{std::move(job)}, .if_version = topology.version};
  // Nothing says when the voters last changed, so steps about them depend on the whole topology.
  if (!groups.contains("")) proposal.reads.emplace(groups.begin(), groups.end());
  return proposal;
}

}  // namespace redoubt::clusterd::placement
