#pragma once

namespace redoubt::server {

class CommandTable;

void add_sort_commands(CommandTable& table);

}  // namespace redoubt::server
