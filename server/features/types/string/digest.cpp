#include "server/features/types/string/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace redoubt::server {

std::string digest_of(std::string_view value) {
  return fmt::format("{:016x}", XXH3_64bits(value.data(), value.size()));
}

}  // namespace redoubt::server
