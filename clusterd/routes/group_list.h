// Lists of groups: the filters and orders that they take, and the page that those select.
#pragma once

#include <vector>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

using GroupView = json::object (*)(const FleetState&, const topology::Group&);

std::vector<Field> group_list_query();
Schema group_list_schema(Schema item);
// Answers with the page that the query asks for. Only its groups are passed to `view`.
void reply_group_list(const Context& context, const CallPtr& call, GroupView view);

}  // namespace redoubt::clusterd
