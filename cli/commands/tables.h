// The columns that several commands show.
#pragma once

#include <vector>

#include "cli/framework/output.h"

namespace redoubt::cli {

std::vector<Column> group_columns();
std::vector<Column> node_columns();
std::vector<Column> sentinel_columns();
void print_group(const json::value& group);
void print_cluster(const json::value& cluster);

}  // namespace redoubt::cli
