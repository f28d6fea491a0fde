// Each kind of id and counter in the topology has a type of its own.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <type_traits>

#include "common/topology/record.h"

namespace redoubt::topology {

// Random text, normally kIdDigits hex digits. Empty means none, or not known.
template <typename Tag>
struct Id {
  std::string text;

  bool empty() const { return text.empty(); }
  auto operator<=>(const Id&) const = default;
};

constexpr std::size_t kIdDigits = 40;

using FleetId = Id<struct FleetTag>;
using GroupId = Id<struct GroupTag>;  // See group_id().
using NodeId = Id<struct NodeTag>;    // Kept in the node's directory.
using RunId = Id<struct RunTag>;      // New at each start.
using SentinelId = Id<struct SentinelTag>;
using JobId = Id<struct JobTag>;

enum class Version : std::uint64_t {};     // Of the whole document; 0 is before the first.
enum class Epoch : std::uint64_t {};       // Of a group: one primary run each, from 1.
enum class Revision : std::uint64_t {};    // Of a group's in-sync set. Never goes back, even across epochs.
enum class IntentId : std::uint64_t {};    // Of a switchover or a move. Never reused.
enum class EventId : std::uint64_t {};     // Rises by one with each event in the history.
enum class ReplOffset : std::uint64_t {};  // Bytes of replication stream.

template <typename Counter>
  requires std::is_enum_v<Counter>
constexpr std::uint64_t number(Counter counter) {
  return static_cast<std::uint64_t>(counter);
}

template <typename Counter>
  requires std::is_enum_v<Counter>
constexpr Counter successor(Counter counter) {
  return Counter{number(counter) + 1};
}

// One run of one node.
struct Member {
  NodeId node;
  RunId run;

  auto operator<=>(const Member&) const = default;
};
REDOUBT_RECORD(Member, node, run)

// How far a data set has come. `epoch` is that of the last stream that fed it, not the newest one heard of.
struct Position {
  Epoch epoch{};
  ReplOffset offset{};

  auto operator<=>(const Position&) const = default;
};
REDOUBT_RECORD(Position, epoch, offset)

}  // namespace redoubt::topology
