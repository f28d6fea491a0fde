// Whose votes decide a round of a key, as one chosen state of the topology's register gives them.
#pragma once

#include "sentinel/store/store.h"

namespace redoubt::sentinel {

struct Electorate {
  KeyEra era;  // Its number is 0 while the keys are still kept with the topology.
  std::vector<Voter> voters;
  Version last_version{};  // No key that has been forgotten had a higher one.

  bool counts(const Ballot& vote) const { return vote != Ballot{} && vote.generation >= era.kept_since; }

  template <typename Test>
  bool is_quorum(Test has_voted) const {
    return most_of(voters, has_voted) && (era.former_voters.empty() || most_of(era.former_voters, has_voted));
  }

  std::set<SentinelId> members() const {
    std::set<SentinelId> ids;
    for (const std::vector<Voter>* each : {&voters, &era.former_voters}) {
      for (const Voter& voter : *each) ids.insert(voter.id);
    }
    return ids;
  }
};

}  // namespace redoubt::sentinel
