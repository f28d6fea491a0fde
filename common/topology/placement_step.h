// One step of a job that repairs the fleet, drains a host or balances: its part of the topology document.
#pragma once

#include <cstdint>
#include <string>

#include "common/net/address.h"
#include "common/topology/record.h"

namespace redoubt::topology {

// A node or a sentinel, as it was when the step was planned.
struct Party {
  std::string id;  // A NodeId's or a SentinelId's text. Empty if the step has no such party.
  net::Address address;
  std::string host;
  std::string zone;
  UnknownFields unknown;

  bool operator==(const Party&) const = default;
};
REDOUBT_RECORD(Party, id, address, host, zone, unknown)

struct PlacementStep {
  enum class Kind : std::uint8_t { kReplaceNode, kSwitchover, kAddSentinel, kReplaceSentinel, kRemoveSentinel };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, kReplaceNode, kSwitchover, kAddSentinel, kReplaceSentinel, kRemoveSentinel)
  enum class State : std::uint8_t { kPending, kRunning, kDone, kFailed };
  BOOST_DESCRIBE_NESTED_ENUM(State, kPending, kRunning, kDone, kFailed)

  Kind kind = Kind::kReplaceNode;
  State state = State::kPending;
  std::string group;  // Empty for a step about sentinels.
  Party from;
  Party to;
  std::string reason;  // Why the planner chose it, for the operator.
  std::string error;
  UnknownFields unknown;

  bool has_ended() const { return state >= State::kDone; }
  bool operator==(const PlacementStep&) const = default;
};
REDOUBT_RECORD(PlacementStep, kind, state, group, from, to, reason, error, unknown)

}  // namespace redoubt::topology
