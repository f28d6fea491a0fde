#pragma once

#include <string>
#include <string_view>

namespace redoubt::clusterd {

std::string sha256_hex(std::string_view bytes);
std::string hmac_hex(std::string_view key, std::string_view message);
// In time that does not depend on where they differ.
bool same_secret(std::string_view a, std::string_view b);
// Whether a field or setting of this name must be kept out of replies and logs.
bool names_a_secret(std::string_view name);

}  // namespace redoubt::clusterd
