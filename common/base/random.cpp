#include "common/base/random.h"

#include <openssl/rand.h>

#include "common/base/check.h"
#include "common/base/text.h"

namespace redoubt {
namespace {

void fill(void* bytes, std::size_t size) {
  REDOUBT_CHECK(RAND_bytes(static_cast<unsigned char*>(bytes), static_cast<int>(size)) == 1);
}

class SystemEntropy final : public Entropy {
 public:
  std::string hex(std::size_t digits) override { return random_hex(digits); }
  std::uint64_t seed() override { return random_seed(); }
};

}  // namespace

Entropy& system_entropy() {
  static SystemEntropy entropy;
  return entropy;
}

std::string random_hex(std::size_t digits) {
  std::string bytes((digits + 1) / 2, '\0');
  fill(bytes.data(), bytes.size());
  return to_hex(bytes).substr(0, digits);
}

std::uint64_t random_seed() {
  std::uint64_t seed = 0;
  fill(&seed, sizeof seed);
  return seed;
}

}  // namespace redoubt
