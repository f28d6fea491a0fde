// Creates groups on spares that the planner chooses: one, or all those of a cluster.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

struct Founding {
  std::vector<std::string> names;
  std::size_t size = 0;
  topology::CreateGroup model;  // With no name and no nodes. The call's `settings` are added to its node settings.
  std::string cluster;          // One that exists, whose users the groups are going to take.
  // Optional: the change that is to follow. It is checked with the rest, before anything is created.
  std::optional<topology::Change> sequel;
  std::vector<std::string> effects;  // For a dry run, after the planner's.
  std::function<void(const topology::NodeSettings&)> then;
  bool resumes = false;  // Empty groups that are as this call would make them count as made.
};

// Answers a dry run, or creates every group and calls `then`, or else fails the call and leaves none of them.
Outcome found_groups(const Context& context, const CallPtr& call, Founding founding);

// Calls `done` once the groups serve, or with a problem. It waits briefly for every replica, so that a script's next
// step finds groups that can fail over.
void await_serving(const Context& context, const std::vector<std::string>& groups, std::function<void(Outcome)> done);

// Whether the caller may give a new group the call's `settings`.
Outcome check_initial_settings(const Call& call);

}  // namespace redoubt::clusterd
