#pragma once

namespace redoubt::server {

// Assembles a storage node from its modules, configures it and serves. Returns the exit status if it cannot start.
int run_node(int argc, char** argv);

}  // namespace redoubt::server
