// A group's settings in the API's requests and answers, all from the table in common/topology/setting_table.h.
#pragma once

#include <string>

#include "clusterd/api/call.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

// Objects with a field for each setting that a new group takes, that a change takes, and that a group shows.
Schema initial_settings_schema();
Schema changed_settings_schema();
Schema with_shown_settings(Schema group);

topology::ConfigureGroup read_group_settings(const Call& call, const std::string& name);
void show_group_settings(const topology::Topology& topology, const topology::Group& group, json::object& shown);
// Text that changes when one of them does, for an ETag.
std::string spell_group_settings(const topology::Group& group);

}  // namespace redoubt::clusterd
