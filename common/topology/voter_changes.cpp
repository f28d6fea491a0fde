#include "common/topology/voter_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

constexpr std::size_t kMostVoters = 15;

Result<std::size_t, Refusal> rank_of(const Topology& topology, const SentinelId& id) {
  const Voter* voter = topology.find_voter(id);
  if (voter == nullptr) return not_found("there is no sentinel {}", id.text);
  return static_cast<std::size_t>(voter - topology.voters.data());
}

Verdict check_newcomer(const Topology& topology, const Voter& newcomer, std::optional<int> format,
                       const SentinelId& replacing) {
  if (newcomer.id.empty()) return invalid("address", "the new sentinel's id is not known");
  if (format && *format < topology.format) {
    return conflict(
        "the sentinel at {} is of an older release, which knows format {} of the topology, and this fleet's "
        "is in format {}: upgrade it first",
        to_string(newcomer.address), *format, topology.format);
  }
  for (const Voter& voter : topology.voters) {
    if (voter.id == newcomer.id) return conflict("sentinel {} already votes", voter.id.text);
    if (voter.address == newcomer.address && voter.id != replacing) {
      return conflict("sentinel {} has that address: replace it instead", voter.id.text);
    }
  }
  return {};
}

// Repair admits a blank sentinel by itself, and may be ahead of an operator who asks for the same.
bool has_been_made(const Topology& topology, const ReplaceVoter& change) {
  if (topology.find_voter(change.voter.id) == nullptr) return false;
  return std::ranges::any_of(topology.history, [&](const Event& event) {
    if (event.kind != "sentinel_replaced" || !event.changes || event.changes->empty()) return false;
    const Alteration& ids = event.changes->front();
    return ids.to == change.voter.id.text && (ids.from == change.id.text || change.id == change.voter.id);
  });
}

}  // namespace

Verdict edit(Draft& draft, const RaiseFormat& change) {
  if (draft.is_upgraded()) return stale("the topology is in format {} already", draft.format);
  for (const Voter& voter : draft.voters) {
    if (std::ranges::count(change.ready, voter.id) == 0)
      return stale("sentinel {} may not know that format", voter.id.text);
  }
  const int before = std::exchange(draft.format, kFormatVersion);
  // What the first format kept only in its tables begins its way to where it lasts.
  for (const Event& event : draft.history) draft.keep_in_group(event);
  std::vector<Job> ended;
  std::ranges::copy_if(draft.jobs, std::back_inserter(ended), &Job::finished);
  std::ranges::sort(ended, {}, [](const Job& job) { return std::tie(job.finished_at, job.id); });
  draft.record(
      {.kind = "format_raised",
       .message = fmt::format("Every sentinel is upgraded, so the topology is now in format {}.", draft.format),
       .changes = Alterations{{"format", std::to_string(before), std::to_string(draft.format)}},
       .ended_jobs = std::move(ended)});
  return {};
}

Verdict edit(Draft& draft, const AddVoter& change) {
  TRY(check_newcomer(draft, change.voter, change.format, {}));
  if (draft.voters.size() == kMostVoters) return conflict("a fleet has at most {} sentinels", kMostVoters);
  draft.voters.push_back(change.voter);
  draft.record({.kind = "sentinel_added",
                .message = fmt::format("The sentinel at {} was added.", to_string(change.voter.address))});
  return {};
}

Verdict edit(Draft& draft, const RemoveVoter& change) {
  const std::size_t rank = TRY(rank_of(draft, change.id));
  if (draft.voters.size() == 1) return conflict("the last sentinel cannot be removed");
  for (const Group& group : draft.groups) {
    if (std::cmp_less(group.settings.quorum, draft.voters.size())) continue;
    return conflict("group '{}' needs a quorum of {}: lower it first", group.name, group.settings.quorum);
  }
  draft.record({.kind = "sentinel_removed",
                .message = fmt::format("The sentinel at {} was removed.", to_string(draft.voters[rank].address))});
  draft.voters.erase(draft.voters.begin() + static_cast<std::ptrdiff_t>(rank));
  return {};
}

Verdict edit(Draft& draft, const ReplaceVoter& change) {
  if (has_been_made(draft, change)) return {};
  Voter& voter = draft.voters[TRY(rank_of(draft, change.id))];
  TRY(check_newcomer(draft, change.voter, change.format, change.id));
  draft.record({.kind = "sentinel_replaced",
                .message = fmt::format("The sentinel at {} was replaced by a new one at {}.", to_string(voter.address),
                                       to_string(change.voter.address)),
                .changes = Alterations{{"sentinel", voter.id.text, change.voter.id.text}}});
  voter = change.voter;
  return {};
}

Verdict edit(Draft& draft, const AnnounceVoter& change) {
  draft.voters[TRY(rank_of(draft, change.id))].announced = change.announced;
  return {};
}

}  // namespace redoubt::topology
