// Names that Redis 8.10, its bundled modules or Valkey 9.1 have, and Redoubt may lack. A file or a rule that has one is
// still valid. Ask only about a name that the program itself does not know.
#pragma once

#include <string_view>

namespace redoubt::control {

// Names take any letter case. This one also takes a command with any subcommand: "debug" or "module|load".
bool is_left_out_command(std::string_view name);
// Of a command that Redoubt has: "cluster|links".
bool is_left_out_subcommand(std::string_view name);
// Without the "@".
bool is_stock_category(std::string_view name);

}  // namespace redoubt::control
