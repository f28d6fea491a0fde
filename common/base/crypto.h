// Digests, in lower-case hex, and the comparison of secrets.
#pragma once

#include <string>
#include <string_view>

namespace redoubt {

std::string sha1_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
std::string hmac_hex(std::string_view key, std::string_view message);
// In time that does not depend on where they differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace redoubt
