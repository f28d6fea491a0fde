// A plan's id spells out its steps. So nothing is stored, any cluster daemon can run a plan that another showed, and
// the plan does not depend on figures that writes change. It holds for as long as each group keeps its slots.
//
// An id is `<seal>.<digest of the owners>`, and then `.<source>-<target>-<skip>-<count>` for each step. Groups go by
// their place in the cluster. Each further `-<skip>-<count>` is another run among the source's slots.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/topology/cluster.h"
#include "common/topology/refusal.h"

namespace redoubt::clusterd {

// `request` is any text that tells what was asked for. The id is good for that request alone.
std::string plan_id(const topology::Cluster& cluster, std::string_view request,
                    const std::vector<topology::JobStep>& steps);
// Refuses, as stale, a plan that is outdated. The steps have no figures.
Result<std::vector<topology::JobStep>, topology::Refusal> steps_of_plan(const topology::Cluster& cluster,
                                                                        std::string_view request, std::string_view id);

}  // namespace redoubt::clusterd
