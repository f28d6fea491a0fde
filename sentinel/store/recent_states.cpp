#include "sentinel/store/recent_states.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kStatesKept = 64;
constexpr std::size_t kStatesNamed = 16;  // Fewer, so that they are still here when the answer comes.

}  // namespace

void RecentStates::note(const State& state) {
  // Each founder makes its own first state, so that one has no name.
  if (state.origin() == Ballot{} || find(state.origin()) != nullptr) return;
  states_.push_front(state);
  if (states_.size() > kStatesKept) states_.pop_back();
}

std::vector<Ballot> RecentStates::origins() const {
  std::vector<Ballot> origins;
  for (std::size_t i = 0; i < std::min(states_.size(), kStatesNamed); ++i) origins.push_back(states_[i].origin());
  return origins;
}

const State* RecentStates::find(const Ballot& origin) const {
  const auto found = std::ranges::find(states_, origin, &State::origin);
  return found == states_.end() ? nullptr : &*found;
}

Delta RecentStates::delta_for(const std::vector<Ballot>& held, const State& state) const {
  for (const Ballot& origin : held) {
    if (const State* base = find(origin)) return delta_between(*base, state);
  }
  return whole(state);
}

Result<State> RecentStates::rebuild(const Delta& delta) const {
  const State* base = delta.base ? find(*delta.base) : nullptr;
  return sentinel::rebuild(base != nullptr ? *base : State{}, delta);
}

}  // namespace redoubt::sentinel
