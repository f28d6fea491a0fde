#pragma once

namespace redoubt::server {

class CommandTable;
struct Registry;

void add_lists(Registry& registry);

// The family that it includes.
void add_list_pop_commands(CommandTable& table);

}  // namespace redoubt::server
