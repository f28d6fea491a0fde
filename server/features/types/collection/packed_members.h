// Helpers for a listpack that holds a collection: each member is `stride` elements, of which the first is its name.
#pragma once

#include <cstddef>

#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/packed/listpack.h"
#include "server/features/types/collection/limits.h"

namespace redoubt::server {

bool names_are_distinct(const Listpack& pack, std::size_t stride);

// Whether the limits allow it, where the first `limited` elements of each member have their length limited.
bool within_limits(const Listpack& pack, std::size_t stride, std::size_t limited, PackingLimits::Listpacked limits);

// Makes `count` independent draws of a member's position.
void draw_positions(const Listpack& pack, std::size_t stride, Random& random, std::size_t count,
                    FunctionRef<void(Listpack::Iterator)> visit);

}  // namespace redoubt::server
