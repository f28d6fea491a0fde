// Spares, plans and the steps of placement jobs as the API shows them, each beside its schema.
#pragma once

#include <vector>

#include "clusterd/api/json.h"
#include "clusterd/api/schema.h"
#include "common/topology/placement_step.h"

namespace redoubt::clusterd {

namespace placement {
struct Plan;
struct SpareReport;
}  // namespace placement

json::object spare_json(const placement::SpareReport& spare);
json::array placement_steps_json(const std::vector<topology::PlacementStep>& steps);
json::object placement_plan_json(const placement::Plan& plan);

Schema spare_schema();
Schema placement_steps_schema();
Schema placement_plan_schema();

}  // namespace redoubt::clusterd
