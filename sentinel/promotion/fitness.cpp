#include "sentinel/promotion/fitness.h"

#include "common/control/node_condition.h"
#include "sentinel/promotion/candidates.h"

namespace redoubt::sentinel {
namespace {

const control::NodeStatus* as_witness(const Group& group, const NodeObservation& observation) {
  const std::optional<control::NodeStatus>& status = observation.status;
  return status && status->role == control::NodeRole::kReplica && status->epoch == group.epoch ? &*status : nullptr;
}

std::string_view why_not_fitter(const Group& group, const control::NodeStatus& status, Unfitness unfitness) {
  if (status.busy) return "it has not applied all that it received";
  if (group.is_sync() && status.hears.size() + 1 < group.min_in_sync()) return describe(Objection::kCutOff);
  if (unfitness == Unfitness::kCutOff && status.silence_of(group.primary.node) == nullptr) {
    return "it still hears the old primary";
  }
  return {};
}

}  // namespace

std::optional<control::Silence> longest_silence_of_primary(const Group& group,
                                                           std::span<const NodeObservation> observations) {
  std::optional<control::Silence> longest;
  for (const NodeObservation& observation : observations) {
    const control::NodeStatus* witness = as_witness(group, observation);
    const control::Silence* silence = witness != nullptr ? witness->silence_of(group.primary.node) : nullptr;
    if (silence != nullptr && (!longest || silence->timeout > longest->timeout)) longest = *silence;
  }
  return longest;
}

bool is_primary_heard(const Group& group, std::span<const NodeObservation> observations) {
  return std::ranges::any_of(observations, [&](const NodeObservation& observation) {
    const control::NodeStatus* witness = as_witness(group, observation);
    return witness != nullptr && witness->is_hearing(group.primary.node);
  });
}

std::string_view describe(Unfitness unfitness) {
  switch (unfitness) {
    case Unfitness::kDiskFailing:
      return "could not write to its disk";
    case Unfitness::kDiskHung:
      return "was waiting for a disk that hung";
    case Unfitness::kCutOff:
      break;
  }
  return "could not reach its replicas";
}

bool asks_to_drop_last_holder(const Group& group, const control::NodeStatus& primary) {
  const std::optional<DropInSync>& drop = primary.asks_drop;
  return drop && group.record_of(drop->node) != nullptr && group.in_sync.size() <= group.min_in_sync() &&
         primary.silence_of(drop->node) != nullptr;
}

std::optional<Unfitness> unfitness_of(const Group& group, const control::NodeStatus& primary) {
  if (group.stock || group.source || group.settings.maintenance) return std::nullopt;
  // One that still hears enough replicas is bringing them into sync.
  const bool is_hopeless = group.is_adaptive() && primary.hears.size() + 1 < group.min_in_sync();
  const bool has_waited = is_hopeless || asks_to_drop_last_holder(group, primary);
  if (has_waited && control::is_cut_off(group, primary)) return Unfitness::kCutOff;
  if (primary.disk_hung) return Unfitness::kDiskHung;
  if (primary.disk_failing) return Unfitness::kDiskFailing;
  return std::nullopt;
}

std::optional<Choice> choose_replacement(const Group& group, std::span<const NodeObservation> observations,
                                         Unfitness unfitness) {
  Explanation explanation{.old_primary = group.primary_node().address,
                          .candidates = list_candidates(group, observations),
                          .cause = std::string(describe(unfitness))};
  const Occasion occasion = unfitness == Unfitness::kCutOff ? Occasion::kFailover : Occasion::kSwitchover;
  const std::vector<Successor> ranking = rank_nodes(group, observations, occasion);
  for (const Successor& successor : ranking) {
    if (!successor.is_eligible()) continue;
    const std::size_t index = index_of(group, successor.node->id);
    explanation.candidates[index].reason = successor.handicap
                                               ? describe(*successor.handicap)
                                               : why_not_fitter(group, *observations[index].status, unfitness);
  }
  const Candidate* winner = elect(group, ranking, explanation.candidates);
  if (winner == nullptr) return std::nullopt;
  return promotion(group, *winner, Promote::Basis::kFailover, explanation);
}

}  // namespace redoubt::sentinel
