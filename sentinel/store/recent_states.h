// The states that a sentinel has lately accepted or learnt. They share most of their rows, so they cost little. With
// them a sentinel that is a few rounds behind or ahead is sent a difference, never the whole fleet.
#pragma once

#include <deque>

#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

class RecentStates {
 public:
  void note(const State& state);
  std::vector<Ballot> origins() const;  // Of the latest, newest first, to tell another sentinel.
  const State* find(const Ballot& origin) const;

  // For a sentinel that holds those states. The whole of `state` if none of them is here.
  Delta delta_for(const std::vector<Ballot>& held, const State& state) const;
  Result<State> rebuild(const Delta& delta) const;

 private:
  std::deque<State> states_;  // Newest first.
};

}  // namespace redoubt::sentinel
