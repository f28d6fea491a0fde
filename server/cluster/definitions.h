// Functions, cached scripts and users: what a group needs, besides keys, to serve a cluster's clients.
#pragma once

#include <string>

#include "common/resp/writer.h"

namespace redoubt::server {

class Server;

// Commands, in RESP, that give another node this one's definitions. Only between commands.
std::string encode_definitions(Server& server);

}  // namespace redoubt::server
