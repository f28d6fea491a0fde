// What orders the rounds of a CASPaxos register.
#pragma once

#include <compare>
#include <cstdint>

#include "common/topology/record.h"

namespace redoubt::sentinel {

struct Ballot {
  // For the topology it is raised only by a forced recovery, so the voters that it dropped can never outbid. For any
  // other key it is the number of a KeyEra.
  std::uint64_t generation = 0;
  std::uint64_t round = 0;
  std::uint64_t proposer = 0;  // Random for each run, so a proposer needs no disk to keep its ballots unique.

  auto operator<=>(const Ballot&) const = default;
};
REDOUBT_RECORD(Ballot, generation, round, proposer)

// No fleet counts this far. A ballot that claims to is ignored, so that no peer or disk can make a count wrap around.
constexpr bool is_plausible(const Ballot& ballot) {
  constexpr std::uint64_t kBeyondReach = std::uint64_t{1} << 62;
  return ballot.generation < kBeyondReach && ballot.round < kBeyondReach;
}

}  // namespace redoubt::sentinel
