// Brings groups into a cluster without losing a write. A primary drops the keys of slots that it does not own, so each
// group that is taken for empty is first sealed, and the change is conditional on the version that the seals name.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "clusterd/routes/context.h"
#include "common/topology/change.h"

namespace redoubt::clusterd {

struct ClusterJoin {
  std::vector<std::string> groups;
  // The change to make, given which of the groups hold data. Those must keep every slot. It may be asked again.
  std::function<Result<topology::Change, Problem>(const std::set<std::string>& filled)> decide;
  std::function<void()> then;
  bool has_begun = false;  // The call has made changes already, so its If-Match no longer holds.
};

std::string describe_join(const topology::Change& change);  // A CreateCluster or an AddShard, as a sentence.

// Answers a dry run, or else fails the call unless the change is made.
void join_cluster(const Context& context, const CallPtr& call, ClusterJoin join);

}  // namespace redoubt::clusterd
