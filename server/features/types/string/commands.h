#pragma once

namespace redoubt::server {

class Server;

void add_string_commands(Server& server);

// The families that it is made of.
void add_string_set_commands(Server& server);
void add_counter_commands(Server& server);
void add_lcs_command(Server& server);

}  // namespace redoubt::server
