// Commands on keys of any type.
#pragma once

namespace redoubt::server {

class CommandTable;

void add_key_commands(CommandTable& table);
void add_expiry_commands(CommandTable& table);
void add_database_commands(CommandTable& table);

}  // namespace redoubt::server
