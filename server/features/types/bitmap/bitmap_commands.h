#pragma once

namespace redoubt::server {

class CommandTable;

void add_bitmap_commands(CommandTable& table);

}  // namespace redoubt::server
