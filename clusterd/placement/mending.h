// What the cluster daemon does about the fleet unasked, and what it has to tell the operator. No clock, socket or disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clusterd/placement/plans.h"
#include "common/control/messages.h"

namespace redoubt::clusterd::placement {

// For the findings.
struct Outlook {
  struct Lack {
    std::string host;  // The one that is drained. Empty for a repair.
    std::vector<std::string> sentences;
    bool operator==(const Lack&) const = default;
  };
  struct Hoard {
    std::string address;
    std::string reason;
    bool operator==(const Hoard&) const = default;
  };

  std::optional<std::string> wide_outage;  // Repair has stopped to ask.
  std::vector<Lack> lacks;
  std::string uneven;  // How the primaries lie, if switchovers would spread them better.
  std::size_t switchovers = 0;
  std::vector<Hoard> hoards;  // Spares whose data only an operator discards.

  bool operator==(const Outlook&) const = default;
};

struct Mending {
  std::optional<topology::Job> job;  // With no id yet.
  std::vector<control::ObservedSpare> discards;
  Outlook outlook;
};

Mending decide_mending(const FleetState& state, const Timeline& timeline, const Policy& policy, UnixMillis now);

// With no id. The job of a drain, or of a repair that lacks members or a primary, ends as failed and says what is
// unmet.
topology::Job job_for(topology::JobKind kind, const Plan& plan, const Policy& policy);
// Holds only while what the job was planned from is unchanged.
control::Propose proposal_to_start(const topology::Topology& topology, topology::Job job);

}  // namespace redoubt::clusterd::placement
