#pragma once

namespace redoubt::server {

struct Registry;

// COMMAND and its subcommands, served from the command table, and the `rename-command` directive.
void add_command_command(Registry& registry);

}  // namespace redoubt::server
