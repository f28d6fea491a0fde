#pragma once

namespace redoubt::server {

class Access;
class CommandTable;

// AUTH and ACL.
void add_access_commands(CommandTable& commands, Access& access);

}  // namespace redoubt::server
