#pragma once

namespace redoubt::server {

class Server;

void add_pubsub_commands(Server& server);

}  // namespace redoubt::server
