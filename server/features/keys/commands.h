// Commands on keys of any type.
#pragma once

namespace redoubt::server {

class Server;

void add_key_commands(Server& server);
void add_expiry_commands(Server& server);
void add_database_commands(Server& server);

}  // namespace redoubt::server
