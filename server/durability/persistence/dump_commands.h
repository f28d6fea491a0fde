// DUMP and RESTORE.
#pragma once

namespace redoubt::server {

class LiveData;
struct Registry;

void add_dump_commands(Registry& registry, LiveData& data);

}  // namespace redoubt::server
