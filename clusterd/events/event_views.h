// Events and failover explanations as the API shows them, each beside its schema.
#pragma once

#include "clusterd/api/json.h"
#include "clusterd/api/schema.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

json::object event_json(const topology::Event& event);
// The event must have an explanation.
json::object failover_json(const topology::Topology& topology, const topology::Event& event);

Schema event_schema();
Schema failover_schema();

}  // namespace redoubt::clusterd
