// What would become of a group if some of its nodes, and some sentinels, died now. No clock, socket or disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/monitoring/report.h"
#include "common/base/function_ref.h"

namespace redoubt::clusterd {

struct Votes {
  std::size_t voters = 0;
  std::size_t left = 0;  // Those that are up, and would stay so.

  bool has_majority() const { return left >= topology::majority_of(voters); }
};

// Why a group would take no writes.
enum class Stoppage : std::uint8_t {
  kMaintenance,
  kNoMajorityToPromote,
  kBelowQuorum,
  kNoSuccessor,
  kUnfitSuccessor,
  kTooFewInSync,
  kNoMajorityToDrop,
  kFenced,
};

struct GroupImpact {
  std::string group;
  std::size_t nodes_lost = 0;
  bool fails_over = false;
  bool may_lose_writes = false;  // The latest, in an `async` failover.
  bool loses_data = false;       // No live node would be left that holds what was acknowledged.
  std::optional<Stoppage> stoppage;

  bool is_harmful() const { return stoppage || loses_data; }
};

// `quorum` is the group's. Nodes that are down already stay down.
GroupImpact predict_impact(const GroupReport& report, std::size_t quorum, Votes votes,
                           FunctionRef<bool(const NodeReport&)> is_lost);

// What the loss of one host or zone would do.
struct Impact {
  Votes votes;
  std::vector<GroupImpact> groups;  // Those that would fail over or come to harm, worst first.

  std::size_t failovers() const;
  std::size_t stoppages() const;
  std::size_t data_losses() const;
  bool is_safe() const;
};

void sort_worst_first(std::vector<GroupImpact>& groups);

// Each is one or two sentences.
std::string describe(const GroupImpact& impact);
std::string describe(const Impact& impact);

}  // namespace redoubt::clusterd
