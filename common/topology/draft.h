// A topology in the middle of a change. A refused change's draft is thrown away, so checks may follow edits.
#pragma once

#include <string>
#include <string_view>

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft : Topology {
  UnixMillis now;

  Result<Group*, Refusal> edit_group(const std::string& name);
  // Refuses, as stale, if the group is in any other epoch.
  Result<Group*, Refusal> edit_group(const std::string& name, Epoch seen);
  // For a change that stores what an older voter would misread.
  Verdict check_upgraded() const;
  IntentId new_intent() { return last_intent = successor(last_intent); }
  // Fills in the id and the time.
  void record(Event event);
};

// Names of groups and clusters: 1 to 128 letters, digits or . _ - : @, and no dot first.
Verdict check_name(std::string_view name);

}  // namespace redoubt::topology
