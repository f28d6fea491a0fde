#pragma once

namespace redoubt::config {

class Settings;

// Lets the config files of Redis and Valkey load as they are. Each of their directives that the program does not
// declare is named in a warning, so it must declare those whose absence would lose data or open a door.
void accept_stock_directives(Settings& settings);

}  // namespace redoubt::config
