// Functions, cached scripts, users and search indexes: what a group needs, besides keys, to serve a cluster's clients.
#pragma once

#include <string>

namespace redoubt::server {

class Server;

// Commands, in RESP, that give another node this one's definitions.
std::string encode_definitions(Server& server);

}  // namespace redoubt::server
