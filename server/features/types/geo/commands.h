#pragma once

namespace redoubt::server {

class CommandTable;

void add_geo_commands(CommandTable& table);

// The family that it includes.
void add_geo_search_commands(CommandTable& table);

}  // namespace redoubt::server
