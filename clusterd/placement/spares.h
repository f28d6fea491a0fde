// What each spare is good for, and when its old data may go. No clock, socket or disk.
#pragma once

#include <string>
#include <vector>

#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd::placement {

enum class SpareState { kReady, kDown, kHoldsData, kExcluded };

// It points into the FleetState.
struct SpareReport {
  const control::ObservedSpare* seen = nullptr;
  topology::Party party;
  SpareState state = SpareState::kReady;
  std::string reason;  // A sentence. Empty if it is ready.
  // The group of which it holds a mere old copy, which may be discarded unasked while that group is healthy.
  const topology::Group* stale_copy_of = nullptr;
  const topology::Group* rescues = nullptr;  // The group that is down, of which it holds a copy.
};

// Without those that have joined a group since they were seen.
std::vector<SpareReport> report_spares(const FleetState& state);
std::optional<SpareReport> spare_named(const FleetState& state, std::string_view id_or_address);
std::string_view to_string(SpareState state);
// It is refused unless the node is still in the run, and has the data, that were seen.
std::vector<std::string> discard_command(const control::NodeStatus& spare);

topology::Party party_of(std::string id, const net::Address& address, const std::optional<topology::Site>& site);

}  // namespace redoubt::clusterd::placement
