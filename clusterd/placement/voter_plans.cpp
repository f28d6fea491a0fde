#include "clusterd/placement/voter_plans.h"

#include <algorithm>
#include <tuple>

#include "clusterd/monitoring/wording.h"
#include "clusterd/placement/spare_choice.h"

namespace redoubt::clusterd::placement {
namespace {

using VoterStep = topology::PlacementStep;
using Sentinels = std::vector<SentinelSeat>;

constexpr Seconds kBlankGrace{5};  // Leaves the first move to a script that admits the sentinel itself.
constexpr Seconds kStandbySettles{1};
constexpr std::size_t kFewVoters = 3;
constexpr std::size_t kManyVoters = 5;

Crowding crowding_among(const Sentinels& voters, Spot spot, const SentinelSeat* except = nullptr) {
  std::vector<Spot> others;
  for (const SentinelSeat& voter : voters) {
    if (&voter != except) others.push_back(voter.spot);
  }
  return crowding_at(spot, others);
}

bool may_change_voters(const Layout& layout, Initiative initiative) {
  return layout.voters_job.empty() && (initiative == Initiative::kAsked || !layout.cancelled.contains(""));
}

struct StandbyNeed {
  const SentinelSeat* leaving = nullptr;
  Crowding most{kAnyNumber, 0};
  bool must_announce = true;
};

// The one in the zone with the fewest voters.
const SentinelSeat* find_standby(const Layout& layout, const Sentinels& voters, const StandbyNeed& need) {
  const auto rank = [&](const SentinelSeat& standby) {
    return std::pair(crowding_among(voters, standby.spot, need.leaving), !standby.announces);
  };
  const SentinelSeat* best = nullptr;
  for (const SentinelSeat& standby : layout.standbys) {
    const auto has_its_address = [&](const SentinelSeat& voter) {
      return voter.party.address == standby.party.address;
    };
    const Crowding crowding = rank(standby).first;
    if (crowding.host > need.most.host || crowding.zone > need.most.zone ||
        (need.must_announce && !standby.announces) || standby.since < kStandbySettles ||
        !layout.hosts[standby.spot.host].is_open() || layout.shunned.contains({"", standby.party.id}) ||
        std::ranges::any_of(voters, has_its_address)) {
      continue;
    }
    if (best == nullptr || rank(standby) < rank(*best)) best = &standby;
  }
  return best;
}

const SentinelSeat* find_heir(const Layout& layout, const SentinelSeat& voter) {
  const std::size_t on_host = crowding_among(layout.voters, voter.spot, &voter).host;
  return find_standby(layout, layout.voters, {&voter, {kAnyNumber, on_host}, false});
}

std::string explain_standby(const Sentinels& voters, const SentinelSeat& standby, const SentinelSeat* leaving) {
  const Crowding crowding = crowding_among(voters, standby.spot, leaving);
  const std::string& zone = standby.party.zone;
  return fmt::format("{} is chosen, with {} on its host{}.", describe(standby.party),
                     counted(crowding.host, "other voter"),
                     zone.empty() ? "" : fmt::format(" and {} in its zone", crowding.zone));
}

void swap_voter(Plan& plan, SentinelSeat& voter, const SentinelSeat& standby, std::string reason) {
  plan.steps.push_back({.kind = VoterStep::Kind::kReplaceSentinel,
                        .from = voter.party,
                        .to = standby.party,
                        .reason = std::move(reason)});
  voter = standby;
}

void mend_voter(Layout& layout, const Policy& policy, Initiative initiative, SentinelSeat& voter, Plan& plan) {
  const bool is_asked = initiative == Initiative::kAsked;
  const auto blank = std::ranges::find(layout.standbys, voter.party.address,
                                       [](const SentinelSeat& standby) { return standby.party.address; });
  const bool is_off = policy.replace_sentinel_after == Millis(0);
  const bool in_maintenance = layout.hosts[voter.spot.host].mark.maintenance;
  if (blank != layout.standbys.end()) {
    const Millis grace =
        std::min<Millis>(blank->announces ? kStandbySettles : kBlankGrace, policy.replace_sentinel_after);
    const bool is_due = !is_off && !in_maintenance && std::min(blank->since, voter.since) >= grace;
    if ((is_asked || is_due) && !layout.shunned.contains({"", blank->party.id})) {
      swap_voter(plan, voter, *blank, "It answers at the address of a voter that is down, and has lost its directory.");
    }
    return;
  }
  if (!is_asked && (is_off || voter.since < policy.replace_sentinel_after)) return;
  const std::string subject = fmt::format("Sentinel {} is down", describe(voter.party));
  if (in_maintenance) return plan.unmet.push_back({"", subject + ", and is not replaced: its host is in maintenance."});
  const SentinelSeat* heir = find_heir(layout, voter);
  if (heir == nullptr) {
    return plan.unmet.push_back({"", subject + ", and no sentinel stands by on a host that has no voter.", true});
  }
  swap_voter(plan, voter, *heir,
             fmt::format("{} has been down for {}. {}", describe(voter.party), spoken(voter.since),
                         explain_standby(layout.voters, *heir, &voter)));
}

bool survives_any_zone(const Sentinels& voters) {
  return std::ranges::all_of(voters, [&](const SentinelSeat& voter) {
    return voters.size() - crowding_among(voters, voter.spot).zone >= topology::majority_of(voters.size());
  });
}

// Only if it can be done in full, and leaves the quorum no more at the mercy of one zone.
bool grow_voters(Layout& layout, std::size_t target, Plan& plan) {
  Sentinels voters = layout.voters;
  std::vector<VoterStep> steps;
  while (voters.size() < target) {
    const SentinelSeat* standby = find_standby(layout, voters, {});
    if (standby == nullptr) return false;
    steps.push_back({.kind = VoterStep::Kind::kAddSentinel,
                     .to = standby->party,
                     .reason = fmt::format("Enough hosts offer a sentinel for {} voters. {}", target,
                                           explain_standby(voters, *standby, nullptr))});
    voters.push_back(*standby);
  }
  if (steps.empty() || (survives_any_zone(layout.voters) && !survives_any_zone(voters))) return false;
  layout.voters = std::move(voters);
  std::ranges::move(steps, std::back_inserter(plan.steps));
  return true;
}

void drop_voter(Layout& layout, Sentinels::iterator voter, std::string reason, Plan& plan) {
  plan.steps.push_back({.kind = VoterStep::Kind::kRemoveSentinel, .from = voter->party, .reason = std::move(reason)});
  layout.voters.erase(voter);
}

// Of four voters in three zones, the loss of one zone can leave two, which is no majority. Three are safer.
void trim_to_odd(Layout& layout, Plan& plan) {
  Sentinels& voters = layout.voters;
  if (voters.size() % 2 == 1 || survives_any_zone(voters)) return;
  const auto most_crowded = std::ranges::max_element(voters, {}, [&](const SentinelSeat& voter) {
    return std::pair(crowding_among(voters, voter.spot), voter.announces);
  });
  Sentinels rest = voters;
  rest.erase(rest.begin() + (most_crowded - voters.begin()));
  if (!survives_any_zone(rest)) return;
  drop_voter(layout, most_crowded, "Without it, the voters that remain survive the loss of any one zone.", plan);
}

bool is_settled(const Layout& layout, const SentinelSeat& voter) {
  return voter.is_live && layout.hosts[voter.spot.host].is_open();
}

}  // namespace

void plan_voter_repair(Layout& layout, const Policy& policy, Initiative initiative, Plan& plan) {
  if (!may_change_voters(layout, initiative)) return;
  if (std::ranges::all_of(layout.voters, std::bind_front(is_settled, std::cref(layout)))) {
    if (grow_voters(layout, kManyVoters, plan) || grow_voters(layout, kFewVoters, plan)) return;
    return plan_voter_spread(layout, Initiative::kUnasked, plan);
  }
  for (SentinelSeat& voter : layout.voters) {
    if (!voter.is_live) mend_voter(layout, policy, initiative, voter, plan);
  }
}

void plan_voter_drain(Layout& layout, std::size_t host, Initiative initiative, Plan& plan) {
  const std::string cause = fmt::format("Host {} is being drained.", layout.hosts[host].mark.name);
  Sentinels& voters = layout.voters;
  const std::size_t before = voters.size();
  for (auto voter = voters.begin(); voter != voters.end(); ++voter) {
    if (voter->spot.host != host) continue;
    const std::string subject = fmt::format("Sentinel {} keeps its vote", describe(voter->party));
    const auto is_fine = [&](const SentinelSeat& each) { return each.is_live || &each == &*voter; };
    if (!may_change_voters(layout, initiative)) {
      plan.unmet.push_back({"", subject + " for now: another job has lately been at work on the voters."});
    } else if (const SentinelSeat* heir = find_heir(layout, *voter)) {
      swap_voter(plan, *voter, *heir, fmt::format("{} {}", cause, explain_standby(voters, *heir, &*voter)));
    } else if (voters.size() == before && before > kFewVoters && std::ranges::all_of(voters, is_fine)) {
      drop_voter(layout, voter, cause + " No sentinel stands by, and at least three voters remain.", plan);
      return trim_to_odd(layout, plan);
    } else {
      plan.unmet.push_back({"", subject + ", since no sentinel stands by on a host that has no voter.", true});
    }
  }
}

void plan_voter_spread(Layout& layout, Initiative initiative, Plan& plan) {
  if (!may_change_voters(layout, initiative)) return;
  if (!std::ranges::all_of(layout.voters, std::bind_front(is_settled, std::cref(layout)))) return;
  const bool is_asked = initiative == Initiative::kAsked;
  // From the last, since the first in rank proposes the changes.
  for (SentinelSeat& voter : layout.voters | std::views::reverse) {
    const auto is_new = [&](const VoterStep& step) { return step.to.id == voter.party.id; };
    if ((!is_asked && !voter.announces) || std::ranges::any_of(plan.steps, is_new)) continue;
    const Crowding crowding = crowding_among(layout.voters, voter.spot, &voter);
    const SentinelSeat* standby = find_standby(layout, layout.voters, {&voter, crowding, !is_asked});
    if (standby == nullptr || crowding_among(layout.voters, standby->spot, &voter) == crowding) continue;
    swap_voter(plan, voter, *standby,
               fmt::format("{} shares its {} with another voter. {}", describe(voter.party),
                           crowding.host > 0 ? "host" : "zone", explain_standby(layout.voters, *standby, &voter)));
  }
}

}  // namespace redoubt::clusterd::placement
