#pragma once

namespace redoubt::server {

class MemoryGuard;
struct Registry;

void add_cuckoo_filters(Registry& registry, MemoryGuard& guard);

}  // namespace redoubt::server
