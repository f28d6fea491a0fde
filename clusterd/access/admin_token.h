#pragma once

#include <string>

#include "common/base/result.h"

namespace redoubt::clusterd {

// The token in `configured_file`, or in REDOUBT_ADMIN_TOKEN, or else the one kept in `directory`, which is made if
// need be, in a file that only its owner can read.
Result<std::string> load_admin_token(const std::string& configured_file, const std::string& directory);

}  // namespace redoubt::clusterd
