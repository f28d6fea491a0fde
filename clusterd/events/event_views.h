// Events and failover explanations as the API shows them, each beside its schema.
#pragma once

#include "clusterd/api/json.h"
#include "clusterd/api/schema.h"
#include "common/history/log.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

json::object event_json(const topology::Event& event);
Result<json::object> event_entry_json(const history::Entry& entry);
// The event must have an explanation.
json::object failover_json(const topology::Topology& topology, const topology::Event& event);

Schema event_kind_schema();
Schema event_schema();
Schema failover_kind_schema();
Schema failover_schema();

}  // namespace redoubt::clusterd
