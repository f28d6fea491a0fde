// The changes of source_changes.h by which writes pass between a group and its source.
#include <fmt/format.h>

#include <algorithm>

#include "common/topology/draft.h"
#include "common/topology/group_changes.h"
#include "common/topology/source_changes.h"

namespace redoubt::topology {
namespace {

using Stage = Transfer::Stage;

std::vector<Fence> fences_for(const StepTransfer& change, const std::string& group) {
  const auto found = std::ranges::find(change.fences, group, &GroupFences::group);
  return found == change.fences.end() ? std::vector<Fence>() : found->fences;
}

void record_transfer(Draft& draft, const StepTransfer& change, EventKind kind, const std::string& what,
                     Severity severity = Severity::kInfo) {
  draft.record({.kind = kind,
                .severity = severity,
                .message = fmt::format("{} {}.", title_of(change.group, change.cluster), what),
                .group = change.group,
                .cluster = change.cluster});
}

Verdict begin_cutover(Draft& draft, const std::vector<std::string>& groups, const StepTransfer& change) {
  for (const std::string& name : groups) {
    Group& group = *draft.groups.edit(name);
    if (!group.source) continue;
    if (group.source->transfer) return conflict("another cut-over of group '{}' is under way", name);
    group.source->transfer = Transfer{Stage::kCuttingOver, change.token};
    std::vector<Fence>& fences = group.source->fences;
    std::erase_if(fences, [](const Fence& known) { return known.missed; });
    // The source has been seen to lead since, and is about to be fenced anew.
    for (Fence& known : fences) known.promotes = known.unsaved = false;
    for (Fence& fence : fences_for(change, name)) {
      // What an earlier attempt replaced is what the server had of its own.
      const auto is_same = [&](const Fence& known) {
        return known.address == fence.address && known.token == fence.token;
      };
      const auto known = std::ranges::find_if(fences, is_same);
      if (known != fences.end()) fence.replaced = known->replaced;
      // A missed one is dropped if this is called off, so it does not stand for one that was raised.
      if (known == fences.end() || fence.missed) fences.push_back(std::move(fence));
    }
  }
  return {};
}

Verdict begin_handback(Draft& draft, const std::vector<std::string>& groups, const StepTransfer& change) {
  std::optional<OutsideSource> model;
  for (const std::string& name : groups) {
    const Group& group = *draft.groups.find(name);
    if (group.source) return conflict("group '{}' takes no writes", name);
    if (!group.former_source) continue;
    if (group.former_source->state == FormerSource::State::kUnfenced)
      return conflict("the former source is not fenced");
    model = source_like(group.former_source->source);
  }
  if (!model) return conflict("there is no former source");
  for (const std::string& name : groups) {
    Group& group = *draft.groups.edit(name);
    TRY(stop_writes(draft, group));
    group.source = group.former_source ? source_like(group.former_source->source) : *model;
    group.source->transfer = Transfer{Stage::kHandingBack, change.token};
  }
  return {};
}

// The nodes keep their data under the new name, since the group's id stays as it is.
Verdict rename_group(Draft& draft, const std::string& from, const std::string& to, Epoch latest) {
  for (const Job& job : draft.jobs) {
    const auto concerns = [&](const PlacementStep& step) { return step.group == from; };
    if (job.finished() || !job.placement || std::ranges::none_of(*job.placement, concerns)) continue;
    return conflict("job {} is working on group '{}'", job.id.text, from);
  }
  renew_epoch(draft, *draft.groups.edit(from), latest);
  Group group = *draft.groups.find(from);
  draft.groups.erase(from);
  const std::string first = group.lasting_name();
  group.name = to;
  group.first_name = first == to ? std::nullopt : std::optional(first);
  draft.groups.put(std::move(group));
  return {};
}

// Its epoch is not the first, so the sentinels make its primary one if it is still a replica.
Verdict restore_stock_group(Draft& draft, const std::string& name, const GroupSettings& settings) {
  const Group heir = *draft.groups.find(name);
  if (draft.groups.find(heir.lasting_name()) != nullptr) {
    return conflict("group '{}' needs its first name back, and another group is called '{}'", name,
                    heir.lasting_name());
  }
  TRY(rename_group(draft, name, heir.lasting_name(), heir.epoch));
  const Node primary = stock_node(heir.source->address);
  TRY(edit(draft, CreateGroup{.name = name, .nodes = {primary}, .settings = settings, .stock = heir.source->login}));
  draft.groups.edit(name)->epoch = successor(heir.epoch);
  return {};
}

Verdict complete(Draft& draft, const std::vector<std::string>& groups, const StepTransfer& change, Stage stage) {
  std::optional<GroupSettings> supervised;
  for (const std::string& name : groups) {
    Group& group = *draft.groups.edit(name);
    if (!group.source) continue;
    group.source->transfer.reset();
    if (stage == Stage::kCuttingOver) {
      group.former_source = FormerSource{.source = *std::exchange(group.source, std::nullopt)};
      continue;
    }
    group.source->fences = fences_for(change, name);
    if (group.former_source) supervised = group.former_source->supervised;
    group.former_source.reset();
  }
  if (stage == Stage::kHandingBack) {
    record_transfer(draft, change, "handed_back", "has handed the writes back to its source, and copies it again");
    return supervised ? restore_stock_group(draft, change.group, *supervised) : Verdict();
  }
  if (change.replaces.empty()) {
    record_transfer(draft, change, "cut_over", "has fenced its source, and takes writes");
    return {};
  }
  record_transfer(draft, {.group = change.replaces}, "cut_over",
                  fmt::format("is now made of the nodes of group {}, and its stock servers are fenced", change.group));
  return replace_stock_group(draft, change.group, change.replaces);
}

}  // namespace

Verdict replace_stock_group(Draft& draft, const std::string& heir, const std::string& replaced) {
  TRY(draft.check_upgraded());
  const Group stock = *TRY(draft.edit_group(replaced));
  if (!stock.stock || stock.switchover) return conflict("group '{}' is not a stock group at rest", stock.name);
  std::optional<FormerSource>& former = TRY(draft.edit_group(heir))->former_source;
  if (!former) return invalid("replaces", "group '{}' has left no source", heir);
  former->supervised = stock.settings;
  draft.groups.erase(stock.name);
  return rename_group(draft, heir, stock.name, stock.epoch);
}

Verdict edit(Draft& draft, const StepTransfer& change) {
  using enum StepTransfer::Step;
  TRY(draft.check_upgraded());
  const std::vector<std::string> groups = TRY(groups_named(draft, change.group, change.cluster));
  if (change.step == kBeginCutover) return begin_cutover(draft, groups, change);
  if (change.step == kBeginHandback) return begin_handback(draft, groups, change);
  std::optional<Stage> stage;
  for (const std::string& name : groups) {
    std::optional<OutsideSource>& source = draft.groups.edit(name)->source;
    if (!source) continue;
    if (!source->transfer || source->transfer->token != change.token) return stale("it has been called off");
    stage = source->transfer->stage;
    if (change.step == kRenew) ++source->transfer->renewals;
    if (change.step == kAbort) stage == Stage::kCuttingOver ? source->transfer.reset() : source.reset();
  }
  if (!stage || stage == Stage::kHeld) return stale("it has ended");
  if (change.step == kComplete) return complete(draft, groups, change, *stage);
  if (change.step == kRenew) return {};
  const std::string_view what = stage == Stage::kCuttingOver ? "was not cut over, so its source goes on serving"
                                                             : "did not hand the writes back, and takes them again";
  record_transfer(draft, change, "cutover_aborted", fmt::format("{}: {}", what, change.reason), Severity::kWarning);
  return {};
}

Verdict edit(Draft& draft, const BeginHold& change) {
  Group* group = TRY(draft.edit_group(change.group, change.epoch));
  if (group->ended_hold == change.token) return stale("that hold has been called off");
  if (group->source) return conflict("group '{}' takes no writes", group->name);
  TRY(stop_writes(draft, *group));
  group->source = source_like(change.standby);
  group->source->transfer = Transfer{Stage::kHeld, change.token};
  draft.record({.kind = "writes_held",
                .message = fmt::format("Group {} has stopped taking writes, so that its standby at {} can take over.",
                                       group->name, to_string(change.standby.address)),
                .group = group->name,
                .cluster = group->cluster});
  return {};
}

Verdict edit(Draft& draft, const EndHold& change) {
  TRY(draft.check_upgraded());
  Group* group = TRY(draft.edit_group(change.group));
  if (!change.follows) group->ended_hold = change.token;
  if (!group->source || !group->source->is_in(Stage::kHeld) || group->source->transfer->token != change.token)
    return {};
  const std::string standby = to_string(group->source->address);
  if (change.follows) {
    group->source->transfer.reset();
    group->former_source.reset();
  } else {
    group->source.reset();
  }
  draft.record({.kind = change.follows ? EventKind("source_set") : EventKind("cutover_aborted"),
                .message = change.follows ? fmt::format("Group {} is now the standby of {}.", group->name, standby)
                                          : fmt::format("Group {} takes writes again, since {} did not take over.",
                                                        group->name, standby),
                .group = group->name,
                .cluster = group->cluster});
  return {};
}

}  // namespace redoubt::topology
