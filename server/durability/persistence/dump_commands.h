#pragma once

namespace redoubt::server {

class Server;

// DUMP and RESTORE.
void add_dump_commands(Server& server);
void add_migrate_command(Server& server);

}  // namespace redoubt::server
