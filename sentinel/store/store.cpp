#include "sentinel/store/store.h"

namespace redoubt::sentinel {

bool Store::hears_majority() const {
  const auto live = [&](const SentinelId& id) { return peers_.is_live(id); };
  const std::vector<Voter>& former = newest().header.former_voters;
  return most_of(newest().topology.voters, live) && (former.empty() || most_of(former, live));
}

bool Store::able() const { return newest().topology.find_voter(peers_.self()) != nullptr && has_majority(); }

bool Store::is_able(const SentinelId& id) const {
  if (id == peers_.self()) return able();
  return peers_.is_live(id) && peers_.find(id)->hello->able;
}

std::optional<std::size_t> Store::rank() const {
  if (!able()) return std::nullopt;
  std::size_t ahead = 0;
  for (const Voter& voter : newest().topology.voters) {
    if (voter.id == peers_.self()) break;
    if (is_able(voter.id)) ++ahead;
  }
  return ahead;
}

std::optional<SentinelId> Store::leader() const {
  for (const Voter& voter : newest().topology.voters) {
    if (is_able(voter.id)) return voter.id;
  }
  return std::nullopt;
}

void Store::learn(State state) {
  if (state.header.serial <= chosen_.header.serial) return;
  io_.persist({.chosen = delta_between(chosen_, state)});
  const State before = std::exchange(chosen_, std::move(state));
  on_change_(before);
}

void Store::fail(std::vector<Pending> requests, const std::string& reason) {
  for (const Pending& pending : requests) pending.done({.refusal = unavailable("{}", reason)});
}

}  // namespace redoubt::sentinel
