#include "server/data/keyspace/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace redoubt::server {
namespace {

const std::uint64_t kSeed = random_seed();

}  // namespace

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), kSeed); }

Random& sampler() {
  static Random random(random_seed());
  return random;
}

}  // namespace redoubt::server
