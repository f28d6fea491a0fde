#pragma once

namespace redoubt::server {

class CommandTable;
class PubSub;

void add_pubsub_commands(CommandTable& commands, PubSub& pubsub);

}  // namespace redoubt::server
