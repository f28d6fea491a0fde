// A topology in the middle of a change. A refused change's draft is thrown away, so checks may follow edits.
#pragma once

#include <string>
#include <string_view>

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

// The outbox drops its oldest events beyond this, archived or not. A lost zone of the largest fleet stays below it.
constexpr std::size_t kLargestOutbox = 40'000;

struct Draft : Topology {
  UnixMillis now;
  std::optional<std::string> actor;
  bool has_recorded = false;

  Result<Group*, Refusal> edit_group(const std::string& name);
  // Refuses, as stale, if the group is in any other epoch.
  Result<Group*, Refusal> edit_group(const std::string& name, Epoch seen);
  // For a change that stores what an older voter would misread.
  Verdict check_upgraded() const;
  IntentId new_intent() { return last_intent = successor(last_intent); }
  // Fills in the id and the actor, the time unless it is given, and the event's job if that has ended.
  void record(Event event);
  // Copies what findings need of an event with an explanation into its group.
  void keep_in_group(const Event& event);
  // But for the version.
  bool is_same_as(const Topology& before);
};

// Notes in `changes` that `field` went from one value to the other, if they differ.
void note_change(Alterations& changes, std::string_view field, std::optional<std::string> from,
                 std::optional<std::string> to);
// As in "quorum from 2 to 3, maxmemory set to 1gb".
std::string describe(const Alterations& changes);

// Names of groups and clusters: 1 to 128 letters, digits or . _ - : @, and no dot first.
Verdict check_name(std::string_view name);

}  // namespace redoubt::topology
