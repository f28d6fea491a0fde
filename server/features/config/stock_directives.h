#pragma once

namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

// Lets the config files of Redis and Valkey load as they are.
void add_stock_directives(config::Settings& settings);

}  // namespace redoubt::server
