#pragma once

namespace redoubt::server {

struct Registry;

void add_vector_sets(Registry& registry);

}  // namespace redoubt::server
