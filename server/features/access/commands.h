#pragma once

namespace redoubt::server {

class Server;

// AUTH and ACL.
void add_access_commands(Server& server);

}  // namespace redoubt::server
