// How well each group protects its data, so that slots do not move to a weaker one unasked.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "clusterd/routes/cluster_routes.h"
#include "common/control/node_status.h"

namespace redoubt::clusterd {

struct Safeguards {
  topology::Durability durability = topology::Durability::kSync;
  std::vector<control::Keeping> keeps;  // Of each node that has told.
};
using SafeguardsByGroup = std::map<std::string, Safeguards>;

// Names the first step whose target is weaker than its source, and how.
Status check_not_weaker(std::span<const topology::JobStep> steps, const SafeguardsByGroup& groups);

// Of the groups that the steps name. `done` is called once, and possibly at once.
void survey_safeguards(ClusterServices services, std::span<const topology::JobStep> steps,
                       std::function<void(SafeguardsByGroup)> done);

}  // namespace redoubt::clusterd
