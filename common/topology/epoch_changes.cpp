// The changes of group_changes.h that give a group a new primary, and those that explain them.
#include "common/topology/cluster_changes.h"
#include "common/topology/draft.h"
#include "common/topology/group_changes.h"
#include "common/topology/history_changes.h"
#include "common/topology/promotion.h"

namespace redoubt::topology {
namespace {

Result<const Node*, Refusal> running_node(const Group& group, const Member& member) {
  const Node* node = group.find(member.node);
  if (node == nullptr) return not_found("group '{}' has no node {}", group.name, member.node.text);
  if (node->run != member.run) return stale("{} has restarted since", to_string(node->address));
  if (member == group.primary) return conflict("{} is already the primary", to_string(node->address));
  return node;
}

Verdict check_objection(const Node& node, std::optional<Objection> objection) {
  if (!objection) return {};
  Refusal refusal = refuse_promotion(node, *objection);
  // A slot handoff may have set a floor that the proposer had not seen.
  if (objection == Objection::kLacksMovedSlots) refusal.kind = Refusal::Kind::kStale;
  return refusal;
}

std::optional<Position> position_in(const Explanation& explanation, const NodeId& node) {
  const auto listed = std::ranges::find(explanation.candidates, node, &Candidate::node);
  return listed != explanation.candidates.end() ? listed->position : std::nullopt;
}

void record_loss(Group& group, Position kept, std::string what) {
  constexpr std::size_t kLossesKept = 8;
  std::vector<Loss>& losses = group.losses;
  // An `async` group promises less, and one that copies an outside source has acknowledged nothing.
  losses.push_back(
      {group.epoch, kept, std::move(what), !group.is_sync() || (group.source && !group.source->is_waiting())});
  if (losses.size() <= kLossesKept) return;
  // The merged entry leaves behind all that either did.
  losses[1].kept = std::min(losses[0].kept, losses[1].kept);
  losses[1].acknowledged = losses[0].acknowledged && losses[1].acknowledged;
  losses.erase(losses.begin());
}

void begin_epoch(Draft& draft, Group& group, const Member& primary, const std::vector<NodeId>& leaving) {
  const std::string reason = fmt::format("group {} changed its primary", group.name);
  abort_switchover(draft, group, reason);
  if (draft.is_upgraded() && !group.stock) group.terms.push_back({group.epoch, group.primary.run, group.revision});
  if (constexpr std::size_t kTermsKept = 8; group.terms.size() > kTermsKept) group.terms.erase(group.terms.begin());
  std::erase_if(group.in_sync, [&](const Member& member) {
    const Node* node = group.find(member.node);
    return member == group.primary || node == nullptr || node->run != member.run ||
           std::ranges::find(leaving, member.node) != leaving.end();
  });
  if (!group.is_in_sync(primary)) group.in_sync.push_back(primary);
  group.primary = primary;
  group.find(primary.node)->out_of_touch = false;
  group.epoch = successor(group.epoch);
  group.revision = successor(group.revision);
  abort_moves_of(draft, group.name, reason);
}

Alterations primary_change(const Explanation& explanation, const Node& promoted) {
  return {{"primary", to_string(explanation.old_primary), to_string(promoted.address)}};
}

std::string describe_failover(const Group& group, const Node& promoted, const Explanation& explanation) {
  return fmt::format("Group {} failed over from {} to {}.{}", group.name, to_string(explanation.old_primary),
                     to_string(promoted.address),
                     explanation.cause.empty() ? "" : fmt::format(" The old primary {}.", explanation.cause));
}

Explanation explain_switchover(const Group& group, const Node& target) {
  Explanation explanation{.old_primary = group.primary_node().address};
  for (const Node& node : group.nodes) {
    std::string reason = "the switchover was to another node";
    if (node.id == target.id) {
      reason = "it was the target, and confirmed every write before it took over";
    } else if (node.id == group.primary.node) {
      reason = "it is the old primary";
    } else if (const auto objection = objection_to(group, node, {}, Occasion::kNamedSwitchover)) {
      reason = describe(*objection);
    }
    explanation.candidates.push_back({.node = node.id,
                                      .address = node.address,
                                      .priority = node.priority,
                                      .chosen = node.id == target.id,
                                      .reason = std::move(reason)});
  }
  return explanation;
}

Result<Group*, Refusal> group_switching(Draft& draft, const std::string& name, IntentId id) {
  Group* group = TRY(draft.edit_group(name));
  if (!group->switchover || group->switchover->id != id) return stale("that switchover no longer stands");
  return group;
}

}  // namespace

void renew_epoch(Draft& draft, Group& group, Epoch latest) {
  const std::vector<Member> in_sync = group.in_sync;
  begin_epoch(draft, group, Member(group.primary), {});
  group.in_sync = in_sync;
  group.epoch = std::max(group.epoch, successor(latest));
  group.terms.back().handed_over = true;
}

void abort_switchover(Draft& draft, Group& group, const std::string& reason) {
  if (!group.switchover) return;
  const Switchover ended = *std::exchange(group.switchover, std::nullopt);
  if (!ended.job.empty()) finish_job(draft, ended.job, reason);
  draft.record({.kind = "switchover_aborted",
                .severity = Severity::kWarning,
                .message = fmt::format("The switchover of {} was aborted: {}.", group.name, reason),
                .group = group.name,
                .cluster = group.cluster,
                .node = ended.target.node,
                .job = ended.job,
                .epoch = group.epoch});
}

Verdict edit(Draft& draft, const Promote& change) {
  Group* group = TRY(draft.edit_group(change.group, change.epoch));
  const Node* node = TRY(running_node(*group, change.candidate));
  const bool forced = change.basis == Promote::Basis::kForced;
  if (!forced && group->settings.maintenance) return conflict("group '{}' is in maintenance", group->name);
  const std::optional<Position> position = position_in(change.explanation, node->id);
  if (change.basis == Promote::Basis::kFailover) {
    TRY(check_objection(*node, objection_to(*group, *node, {.position = position}, Occasion::kFailover)));
  } else if (change.basis == Promote::Basis::kRecovery) {
    TRY(check_objection(*node, objection_to(*group, *node, {}, Occasion::kRecovery)));
    if (group->revision != change.revision) return stale("the in-sync set of '{}' has changed since", group->name);
    if (group->is_sync() && group->record_of(node->id) == nullptr)
      return refuse_promotion(*node, Objection::kNotInSync);
  }
  if (change.basis != Promote::Basis::kFailover) group->in_sync.clear();
  Explanation explanation = change.explanation;
  explanation.old_primary = group->primary_node().address;
  if (forced && explanation.may_lose.empty())
    explanation.may_lose = "any write that the promoted node had not received";
  begin_epoch(draft, *group, change.candidate, change.suspected);
  if (change.basis != Promote::Basis::kFailover && !explanation.may_lose.empty() && !group->stock &&
      draft.is_upgraded()) {
    record_loss(*group, position.value_or(Position{}), explanation.may_lose);
  }

  const std::string address = to_string(node->address);
  std::string message = describe_failover(*group, *node, explanation);
  if (forced) message = fmt::format("{} was made the primary of {} by force.", address, group->name);
  if (change.basis == Promote::Basis::kRecovery) {
    message = fmt::format("Group {} recovered from a restart, with {} as its primary.", group->name, address);
  }
  if (!explanation.may_lose.empty()) message += fmt::format(" May be lost: {}.", explanation.may_lose);
  Alterations changes = primary_change(explanation, *node);
  draft.record({.kind = "failover",
                .severity = change.basis == Promote::Basis::kFailover || explanation.may_lose.empty()
                                ? Severity::kWarning
                                : Severity::kCritical,
                .message = std::move(message),
                .group = group->name,
                .cluster = group->cluster,
                .node = node->id,
                .epoch = group->epoch,
                .explanation = std::move(explanation),
                .changes = std::move(changes)});
  return {};
}

Verdict edit(Draft& draft, const ReportFork& change) {
  constexpr std::string_view kWhat =
      "writes made after the sentinels' state was copied, since an old copy of it chose the primary";
  TRY(draft.check_upgraded());
  Group* group = TRY(draft.edit_group(change.group));
  if (std::ranges::any_of(group->losses, &Loss::is_open_fork)) return conflict("that has been reported");
  // This leaves no data behind: the nodes know for themselves whose is from the lost history.
  record_loss(*group, {group->epoch, {}}, std::string(kWhat));
  draft.record({.kind = "history_forked",
                .severity = Severity::kCritical,
                .message = fmt::format("Group {} may have lost {}.", group->name, kWhat),
                .group = group->name,
                .cluster = group->cluster,
                .node = change.node,
                .epoch = group->epoch});
  return {};
}

Verdict edit(Draft& draft, const AcknowledgeLoss& change) {
  Group* group = TRY(draft.edit_group(change.group));
  bool any = false;
  for (Loss& loss : group->losses) any |= loss.epoch <= change.epoch && !std::exchange(loss.acknowledged, true);
  if (!any) return conflict("group '{}' has no possible loss to acknowledge", group->name);
  draft.record({.kind = "loss_acknowledged",
                .message = fmt::format("The possible loss of writes in group {} was acknowledged.", group->name),
                .group = group->name,
                .cluster = group->cluster,
                .epoch = group->epoch});
  return {};
}

Verdict edit(Draft& draft, const ReportBlocked& change) {
  const Group* group = TRY(draft.edit_group(change.group, change.epoch));
  std::string message = fmt::format("Group {} cannot fail over: {}.", group->name, change.reason);
  const Event* latest = blocked_failover_of(draft, *group);
  if (latest != nullptr && latest->message == message) return conflict("that has been reported");
  draft.record({.kind = "failover_blocked",
                .severity = Severity::kCritical,
                .message = std::move(message),
                .group = group->name,
                .cluster = group->cluster,
                .node = group->primary.node,
                .epoch = group->epoch,
                .explanation = change.explanation});
  return {};
}

Verdict edit(Draft& draft, const ReportSteps& change) {
  const Group* group = draft.groups.find(change.group);
  const Event* promotion = group != nullptr && group->epoch == change.epoch
                               ? promotion_of(draft, *group)
                               : find_explained(draft, change.group, change.epoch, false);
  Event* event = promotion != nullptr ? draft.history.edit(EventId{promotion->id}) : nullptr;
  if (event == nullptr || !event->explanation) return not_found("that failover is no longer among the latest events");
  event->explanation->steps = change.steps;
  return {};
}

Verdict edit(Draft& draft, const BeginSwitchover& change) {
  Group* group = TRY(change.epoch ? draft.edit_group(change.group, *change.epoch) : draft.edit_group(change.group));
  if (group->switchover) return conflict("a switchover of '{}' is under way", group->name);
  if (change.timeout <= Millis(0) || change.timeout > std::chrono::hours(1)) {
    return invalid("timeout_ms", "a switchover's timeout must be from 1 ms to an hour");
  }
  const Node* target = group->find(change.to);
  if (target == nullptr) return invalid("to", "group '{}' has no such node", group->name);
  TRY(check_objection(*target, objection_to(*group, *target, {}, Occasion::kNamedSwitchover)));
  group->switchover = Switchover{draft.new_intent(), target->member(), change.timeout, change.job, change.cause};
  if (change.job.empty()) return {};
  TRY(start_switchover_job(draft, change.job, group->name));
  if (draft.is_upgraded()) draft.jobs.edit(change.job)->actor = draft.actor;
  return {};
}

Verdict edit(Draft& draft, const CompleteSwitchover& change) {
  Group* group = TRY(group_switching(draft, change.group, change.id));
  const Switchover ended = *std::exchange(group->switchover, std::nullopt);
  const Node* target = TRY(running_node(*group, ended.target));
  // Its settings were judged at the start. To refuse for them now would only prolong the hold.
  TRY(check_objection(*target, objection_by_record(*group, *target)));
  Explanation explanation = explain_switchover(*group, *target);
  const std::string old_address = to_string(explanation.old_primary);
  begin_epoch(draft, *group, ended.target, {});
  if (!group->terms.empty()) group->terms.back().handed_over = true;
  if (!ended.job.empty()) finish_job(draft, ended.job, "");
  explanation.cause = ended.cause.value_or("");
  Alterations changes = primary_change(explanation, *target);
  draft.record({.kind = ended.cause ? EventKind("failover") : EventKind("switchover"),
                .severity = ended.cause ? Severity::kWarning : Severity::kInfo,
                .message = ended.cause ? describe_failover(*group, *target, explanation)
                                       : fmt::format("Group {} switched over from {} to {}.", group->name, old_address,
                                                     to_string(target->address)),
                .group = group->name,
                .cluster = group->cluster,
                .node = target->id,
                .job = ended.job,
                .epoch = group->epoch,
                .explanation = std::move(explanation),
                .changes = std::move(changes)});
  return {};
}

Verdict edit(Draft& draft, const AbortSwitchover& change) {
  abort_switchover(draft, *TRY(group_switching(draft, change.group, change.id)), change.reason);
  return {};
}

}  // namespace redoubt::topology
