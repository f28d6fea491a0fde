// Hosts and zones as the API shows them, each beside its schema.
#pragma once

#include <string>

#include "clusterd/api/json.h"
#include "clusterd/api/schema.h"
#include "clusterd/hosts/host_map.h"

namespace redoubt::clusterd {

// `most` bounds the nodes and the spares, or the groups, that are listed. The worst come first.
json::object host_json(const std::string& name, const HostReport& host, std::size_t most);
json::object host_impact_json(const std::string& name, const HostReport& host, std::size_t most);
json::object zone_impact_json(const std::string& name, const ZoneReport& zone, std::size_t most);

Schema host_state_schema();
Schema host_schema();
Schema resilience_schema();

Problem no_such_host(std::string_view name);

}  // namespace redoubt::clusterd
