#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/random.h"

namespace redoubt::server {

// Seeded afresh in each process, so that nobody can choose names that collide.
std::uint64_t hash_bytes(std::string_view bytes);

// The command thread's generator, for sampling.
Random& sampler();

// Makes both repeatable, for the simulator. Only while the process holds no key.
void seed_keyspace(std::uint64_t seed);

}  // namespace redoubt::server
