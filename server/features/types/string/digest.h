#pragma once

#include <string>
#include <string_view>

namespace redoubt::server {

// What DIGEST answers, and IFDEQ compares: XXH3 as 16 hexadecimal digits.
std::string digest_of(std::string_view value);

}  // namespace redoubt::server
