#pragma once

namespace redoubt::server {

class Server;

void add_vector_sets(Server& server);

}  // namespace redoubt::server
