#pragma once

namespace redoubt::server {

class Server;

void add_bitmap_commands(Server& server);

}  // namespace redoubt::server
