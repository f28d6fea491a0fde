// What the cluster daemon asks of a node before and after it changes a group's settings.
#pragma once

namespace redoubt::server {

class CommandTable;
class StoredSettings;

void add_stored_settings_commands(CommandTable& commands, StoredSettings& settings);

}  // namespace redoubt::server
