// What the cluster daemon asks of a node before and after it changes a group's settings.
#pragma once

namespace redoubt::server {

class Server;

void add_stored_settings_commands(Server& server);

}  // namespace redoubt::server
