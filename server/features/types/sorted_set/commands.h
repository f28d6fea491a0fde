#pragma once

namespace redoubt::server {

class CommandTable;
struct Registry;

void add_sorted_sets(Registry& registry);

// The families that it includes.
void add_sorted_set_range_commands(CommandTable& table);
void add_sorted_set_pop_commands(CommandTable& table);
void add_sorted_set_algebra_commands(CommandTable& table);

}  // namespace redoubt::server
