#include "clusterd/access/secrets.h"

#include "common/base/text.h"

namespace redoubt::clusterd {

bool names_a_secret(std::string_view name) {
  const auto matches = [&](std::string_view pattern) { return glob_match(pattern, name, /*ignore_case=*/true); };
  return matches("*pass*") || matches("*auth") || matches("*secret*") || matches("*token*");
}

}  // namespace redoubt::clusterd
