#pragma once

namespace redoubt::server {

class MemoryGuard;
struct Registry;

void add_bloom_filters(Registry& registry, MemoryGuard& guard);

}  // namespace redoubt::server
