#include "server/data/keyspace/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace redoubt::server {
namespace {

std::uint64_t hash_seed = random_seed();

}  // namespace

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_seed); }

Random& sampler() {
  static Random random(random_seed());
  return random;
}

void seed_keyspace(std::uint64_t seed) {
  hash_seed = seed;
  sampler() = Random(seed);
}

}  // namespace redoubt::server
