#pragma once

namespace redoubt::server {

class CommandTable;

void add_string_commands(CommandTable& table);

// The families that it is made of.
void add_string_set_commands(CommandTable& table);
void add_counter_commands(CommandTable& table);
void add_lcs_command(CommandTable& table);

}  // namespace redoubt::server
