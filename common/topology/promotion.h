// Who may become a group's primary, and in what order. Every program asks here. No clock, socket or disk.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/topology/group.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

enum class Occasion {
  kFailover,
  kSwitchover,       // That names no target.
  kNamedSwitchover,  // Its target may still be catching up, since the switchover waits for it.
  kRecovery,         // No recorded run is left. The sentinel judges whose data counts, the old primary's included.
};

// Why a node is ruled out, or goes last.
enum class Objection {
  kPrimary,
  kNoAnswer,
  kRestarted,
  kPriorityZero,
  kMaintenance,
  kWouldEvict,
  kNotInSync,
  kOutOfTouch,
  kStreamFailed,
  kNoCopy,
  kStockNotFollowing,
  kNeverFollowed,
  kOtherHistory,
  kLacksMovedSlots,
  kLinkDown,
  kDiskFailing,
  kOverfull,
  kCutOff,
};

std::string_view describe(Objection objection);  // Such as "its priority is 0".
Refusal refuse_promotion(const Node& node, Objection objection);

// What has been seen of a node. The defaults find no fault, so a caller sets only what it knows.
struct NodeCondition {
  bool answers = true;
  bool suspected = false;
  bool restarted = false;  // It answers in a run that is not on record, or is still reading its files.
  std::optional<Position> position;
  bool has_copy = true;
  bool other_history = false;  // Its data is another group's, or from a history that this group has left.
  bool followed = true;        // It has followed a primary in this run.
  bool link_up = true;
  bool would_evict = false;  // Much of what the primary holds, since its own maxmemory is lower.
  bool disk_failing = false;
  bool overfull = false;
  bool cut_off = false;       // From so many of the group's nodes that too few could hold its writes.
  std::size_t host_load = 0;  // The primaries of other groups that its host runs.
};

struct Successor {
  const Node* node = nullptr;
  std::optional<Objection> objection;  // It is ruled out.
  std::optional<Objection> handicap;   // It would refuse writes as the primary, so it goes after those that would not.

  bool is_eligible() const { return !objection; }
};

// Every node of the group: the eligible ones best first, then the others. There is a condition for each node, in order.
std::vector<Successor> rank_successors(const Group& group, std::span<const NodeCondition> conditions,
                                       Occasion occasion);
// The verdict on one node.
std::optional<Objection> objection_to(const Group& group, const Node& node, const NodeCondition& condition,
                                      Occasion occasion);

// Parts of that verdict: by the operator's settings, by the in-sync record, and by the slots that were moved here.
std::optional<Objection> objection_by_settings(const Node& node);
std::optional<Objection> objection_by_record(const Group& group, const Node& node);
bool lacks_moved_slots(const Node& node, std::optional<Position> position);

}  // namespace redoubt::topology
