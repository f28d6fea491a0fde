#pragma once

namespace redoubt::server {

class CommandTable;
struct Registry;

void add_sets(Registry& registry);

// The family that it includes.
void add_set_algebra_commands(CommandTable& table);

}  // namespace redoubt::server
