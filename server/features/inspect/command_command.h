#pragma once

namespace redoubt::server {

class Server;

// COMMAND and its subcommands, served from the command table, and the `rename-command` directive.
void add_command_command(Server& server);

}  // namespace redoubt::server
