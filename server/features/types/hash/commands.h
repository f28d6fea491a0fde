#pragma once

namespace redoubt::server {

class CommandTable;
class Expirer;
struct Registry;

void add_hashes(Registry& registry, Expirer& expirer);

// The family that it includes.
void add_hash_expiry_commands(CommandTable& table);

}  // namespace redoubt::server
