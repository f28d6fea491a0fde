// What a GroupWatch does about what the group's members report of each other and of their disks.
#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {
namespace {

// A replica finds out within this time that it has lost a link which its primary has seen close.
constexpr Millis kLongestDropDelay{300};
constexpr Seconds kHandoverTimeout{1};
constexpr Seconds kRestAfterHandover{10};

}  // namespace

void GroupWatch::hear_witnesses() {
  if (!group_.is_adaptive()) return;
  if (const std::optional<control::NodeStatus>& status = primary().status()) {
    for (const auto& [id, watch] : watches_) {
      if (status->silence_of(id) == nullptr) {
        missed_replicas_.erase(id);
      } else if (missed_replicas_.insert(id).second) {
        watch->ask_within({});
      }
    }
  }
  const std::optional<control::Silence> missed = longest_silence_of_primary(group_, observations(false));
  if (!std::exchange(witnesses_asked_, missed.has_value()) && missed) {
    // What a replica said earlier may be out of date, or its host may have gone too.
    for (const auto& [id, watch] : watches_) {
      if (id != group_.primary.node) watch->probe();
    }
    services_.peers.check();
  }
  watch_of(group_.primary.node).set_testimony(missed, is_primary_heard(group_, observations(true)));
}

const control::NodeStatus* GroupWatch::status_of_live_primary() const {
  const NodeWatch& watch = primary();
  if (outage_ || !watch.reachable() || watch.suspicion()) return nullptr;
  const control::NodeStatus& status = *watch.status();
  const bool is_current =
      status.role == control::NodeRole::kPrimary && status.group == group_.name && status.epoch == group_.epoch;
  return is_current ? &status : nullptr;
}

std::optional<Change> GroupWatch::replacement() {
  const control::NodeStatus* status = status_of_live_primary();
  const std::optional<Unfitness> unfitness = status != nullptr ? unfitness_of(group_, *status) : std::nullopt;
  if (!unfitness) {
    unfit_since_.reset();
    return std::nullopt;
  }
  if (!unfit_since_) {
    unfit_since_ = io_.now();
    for (const auto& [id, watch] : watches_) watch->probe();
    services_.peers.check();
  }
  if (!have_all_answered(*unfit_since_)) return std::nullopt;
  std::optional<Choice> choice = choose_replacement(group_, observations(true), *unfitness);
  if (!choice) return std::nullopt;

  // While the primary still streams, only a switchover leaves every replica able to follow its successor without a
  // copy.
  if (unfitness != Unfitness::kCutOff) {
    if (group_.switchover) return std::nullopt;
    if (!handover_tried_ || reached(*handover_tried_ + kHandoverTimeout + kRestAfterHandover)) {
      return BeginSwitchover{.group = group_.name,
                             .to = choice->promote->candidate.node,
                             .timeout = kHandoverTimeout,
                             .cause = choice->explanation.cause,
                             .epoch = group_.epoch};
    }
  }
  if (!group_.is_sync()) return std::nullopt;
  Explanation& explanation = choice->promote->explanation = std::move(choice->explanation);
  explanation.decided_by = services_.peers.self();
  explanation.steps = {{"suspected", {}}, {"proposed", io_.now() - *unfit_since_}};
  return std::move(*choice->promote);
}

std::optional<Change> GroupWatch::asked_drop() {
  const control::NodeStatus* status = status_of_live_primary();
  if (status == nullptr || !status->asks_drop) return std::nullopt;
  const DropInSync& drop = *status->asks_drop;
  if (drop.group != group_.name || drop.epoch != group_.epoch || drop.revision != group_.revision) return std::nullopt;
  if (!drop_seen_ || drop_seen_->first != drop) {
    drop_seen_ = {drop, io_.now()};
    services_.peers.check();
  }
  // That replica may turn out to be a better primary than this one, which it cannot be once it is dropped.
  const bool may_take_over = asks_to_drop_last_holder(group_, *status) && group_.find(drop.node) != nullptr &&
                             watch_of(drop.node).reachable() && !watch_of(drop.node).suspicion();
  if (may_take_over && !reached(drop_seen_->second + kLongestDropDelay)) return std::nullopt;
  return drop;
}

}  // namespace redoubt::sentinel
