#pragma once

namespace redoubt::server {

class Server;

// DUMP, RESTORE and MIGRATE.
void add_dump_commands(Server& server);

}  // namespace redoubt::server
