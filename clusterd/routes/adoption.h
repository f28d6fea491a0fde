// Brings the nodes that a call names into a group, once they have been vetted.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/placement/intake.h"
#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

using placement::Newcomer;

struct Adoption {
  std::vector<Newcomer> newcomers;
  std::string group;                // The one that they join. Empty for a new group, whose primary is the first.
  topology::NodeSettings settings;  // Of a new group, or in place of those that the group has.
  std::string effect;               // For a dry run.
  std::function<topology::Change(std::vector<topology::Node>)> change;
  std::function<void()> then;
};

// Makes the change and calls `then`, answers a dry run, or fails the call.
void adopt(const Context& context, const CallPtr& call, Adoption adoption);

}  // namespace redoubt::clusterd
