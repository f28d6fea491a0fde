#include "clusterd/placement/step_rules.h"

#include <algorithm>

#include "clusterd/placement/timeline.h"

namespace redoubt::clusterd::placement {
namespace {

using topology::PlacementStep;

constexpr int kMostAttempts = 5;
constexpr Seconds kBriefFault{3};
constexpr Seconds kLastingFault{30};
constexpr Seconds kLongestCopy{3600};

class StepJudge {
 public:
  StepJudge(const FleetState& state, const topology::Job& job, std::size_t place, const Attempts& attempts)
      : state_(state), job_(job), place_(place), step_((*job.placement)[place]), attempts_(attempts) {}

  Action judge() const {
    const bool is_pending = step_.state == PlacementStep::State::kPending;
    if (is_pending && !has_its_turn()) return {};
    if (step_.group.empty()) return is_pending ? begin_voter_change() : change_voters();
    const GroupReport report = report_group(state_, *state_.topology.groups.find(step_.group));
    if (step_.kind == PlacementStep::Kind::kSwitchover) return switch_over(report, is_pending);
    return is_pending ? begin_copy(report) : follow_copy(report);
  }

 private:
  static Action propose(topology::Change change) { return {Action::Kind::kPropose, std::move(change)}; }
  Action succeed() const { return propose(topology::EndPlacementStep{job_.id, place_}); }
  Action fail(const std::string& trouble, Millis patience = {}, const topology::Group* seen = nullptr) const {
    topology::EndPlacementStep end{job_.id, place_, trouble};
    if (seen != nullptr) std::tie(end.epoch, end.revision) = std::pair(seen->epoch, seen->revision);
    return {Action::Kind::kPropose, std::move(end), patience, trouble};
  }
  bool has_given_up() const { return attempts_.count >= kMostAttempts; }
  Action begin() const {
    return has_given_up() ? fail(attempts_.refusal) : propose(topology::BeginPlacementStep{job_.id, place_});
  }

  bool has_its_turn() const {
    const auto comes_first = [&](const PlacementStep& each) { return each.group == step_.group && !each.has_ended(); };
    return job_.state != topology::JobState::kPaused &&
           std::ranges::none_of(std::span(*job_.placement).first(place_), comes_first);
  }

  Action begin_voter_change() const {
    const topology::Voter* old = state_.topology.find_voter({step_.from.id});
    // The later steps count on the earlier ones.
    const auto has_failed = [](const PlacementStep& each) {
      return each.group.empty() && each.state == PlacementStep::State::kFailed;
    };
    if (std::ranges::any_of(*job_.placement, has_failed)) return fail("an earlier change of the voters failed");
    return old == nullptr && !step_.from.id.empty() ? succeed() : begin();
  }

  Action change_voters() const {
    const topology::SentinelId old{step_.from.id};
    const bool has_left = state_.topology.find_voter(old) == nullptr;
    if (has_left && (step_.to.id.empty() || state_.topology.find_voter({step_.to.id}) != nullptr)) return succeed();
    if (has_given_up()) return fail(attempts_.refusal);
    if (step_.to.id.empty()) return propose(topology::RemoveVoter{old});
    const std::vector<control::ObservedSentinel>& standbys = state_.observations.standbys;
    const auto standby = std::ranges::find(standbys, topology::SentinelId{step_.to.id}, &control::ObservedSentinel::id);
    if (standby == standbys.end() || !standby->reachable) return fail("the new sentinel does not answer", kBriefFault);
    const topology::Voter voter{.id = standby->id, .address = standby->address, .site = standby->site};
    return old.empty() ? propose(topology::AddVoter{voter}) : propose(topology::ReplaceVoter{old, voter});
  }

  Action switch_over(const GroupReport& report, bool is_pending) const {
    const topology::Group& group = report.group;
    if (group.primary.node.text != step_.from.id) return succeed();
    if (group.switchover) return {};
    if (!is_pending) return fail("the switchover was aborted");
    const topology::Node* target = group.find(topology::NodeId{step_.to.id});
    if (target == nullptr) return fail(fmt::format("{} is not in the group", net::to_string(step_.to.address)));
    if (report.primary().state != NodeState::kUp) return fail("the primary does not serve", kLastingFault);
    const std::vector<topology::Successor> successors = report.successors(topology::Occasion::kSwitchover);
    const topology::Successor& verdict = *std::ranges::find(successors, target, &topology::Successor::node);
    if (const auto objection = verdict.objection ? verdict.objection : verdict.handicap) {
      return fail(topology::refuse_promotion(*target, *objection).reason, kBriefFault);
    }
    return begin();
  }

  Action begin_copy(const GroupReport& report) const {
    const NodeReport& old = report.of({step_.from.id});
    if (job_.kind == topology::JobKind::kRepair && old.is_live()) return succeed();
    if (has_given_up()) return fail(attempts_.refusal);
    if (report.primary().state != NodeState::kUp) return fail("the group has no primary to copy", kLastingFault);
    return {Action::Kind::kAdopt};
  }

  // Why the newcomer will not catch up. Empty if it may.
  static std::string fault_of(const GroupReport& report, const NodeReport& newcomer) {
    if (!newcomer.is_live()) return "";
    if (!newcomer.status->fault.empty()) return "the new node cannot hold the data: " + newcomer.status->fault;
    const control::NodeStatus* primary = report.primary().status;
    if (newcomer.status->overfull && primary != nullptr && !primary->overfull) {
      return "the new node's maxmemory is too small for the data";
    }
    if (newcomer.has_disk_fault()) return "the new node cannot write to its disk";
    if (std::ranges::count(newcomer.cannot_reach, report.group.primary.node) > 0) {
      return "the new node cannot reach the primary";
    }
    const NodeStats* figures = newcomer.history != nullptr ? &*newcomer.history->latest : nullptr;
    const bool refuses = figures != nullptr && (figures->join_refused || figures->refuses_to_join);
    return refuses ? "the new node refuses to join: see its log" : "";
  }

  Action follow_copy(const GroupReport& report) const {
    const topology::Group& group = report.group;
    const NodeReport& newcomer = report.of({step_.to.id});
    if (report.primary().state != NodeState::kUp) {
      // The newcomer may be the best copy that is left.
      const bool has_nothing = group.is_sync() ? group.record_of(newcomer.node.id) == nullptr
                                               : newcomer.is_live() && !newcomer.status->has_copy;
      return has_nothing ? fail("the group has no primary to copy", kLastingFault, &group) : Action();
    }
    if (is_lost(state_, group, newcomer.node)) {
      const Millis patience = std::clamp<Millis>(group.settings.replace_after, kBriefFault, kLastingFault);
      return fail("the new node is down", patience, &group);
    }
    if (const std::string fault = fault_of(report, newcomer); !fault.empty()) return fail(fault, kBriefFault, &group);
    if (newcomer.state != NodeState::kUp || !newcomer.in_sync || (!newcomer.is_primary && !newcomer.status->has_copy)) {
      return fail("the new node has not caught up within an hour", kLongestCopy, &group);
    }
    if (group.switchover || group.settings.maintenance) return {};
    if (group.primary.node.text == step_.from.id) return hand_over(report, newcomer);
    if (has_given_up()) return fail(attempts_.refusal, kLastingFault, &group);
    return propose(topology::EndPlacementStep{job_.id, place_, "", group.epoch, group.revision});
  }

  // The node that is to leave is the primary. The plan counted on the newcomer's host for that role.
  Action hand_over(const GroupReport& report, const NodeReport& newcomer) const {
    const topology::Group& group = report.group;
    if (has_given_up()) return fail("the old primary could not hand over its role", {}, &group);
    const topology::Node* heir = nullptr;
    for (const topology::Successor& each : report.successors(topology::Occasion::kSwitchover)) {
      if (!each.is_eligible() || each.handicap) continue;
      if (heir == nullptr || (each.node == &newcomer.node && each.node->priority <= heir->priority)) heir = each.node;
    }
    if (heir == nullptr) return fail("no replica can take over from the old primary", kLastingFault, &group);
    return propose(topology::BeginSwitchover{.group = group.name, .to = heir->id, .epoch = group.epoch});
  }

  const FleetState& state_;
  const topology::Job& job_;
  const std::size_t place_;
  const PlacementStep& step_;
  const Attempts& attempts_;
};

}  // namespace

Action next_action(const FleetState& state, const topology::Job& job, std::size_t step, const Attempts& attempts) {
  return StepJudge(state, job, step, attempts).judge();
}

}  // namespace redoubt::clusterd::placement
