#pragma once

#include <string_view>

namespace redoubt::clusterd {

// Whether a field or setting of this name must be kept out of replies and logs.
bool names_a_secret(std::string_view name);

}  // namespace redoubt::clusterd
