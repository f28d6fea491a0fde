#pragma once

#include <string_view>

#include "common/base/result.h"

namespace redoubt::server {

class Access;
class Client;
class Clients;
struct Registry;

// PING, ECHO, SELECT, HELLO, RESET and QUIT.
void add_connection_commands(Registry& registry, Clients& clients, Access& access);

Status set_client_name(Client& client, std::string_view name);
// Printable and without spaces, so that CLIENT LIST stays parseable.
bool is_plain_word(std::string_view text);

}  // namespace redoubt::server
