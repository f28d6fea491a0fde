#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::clusterd {

// One key a line. `origin` names the file or variable in errors.
Result<std::vector<std::string>> parse_backup_keys(std::string_view text, std::string_view origin);
// From the file if one is named, or else from REDOUBT_BACKUP_KEY. None if that is unset too.
Result<std::vector<std::string>> read_backup_keys(const std::string& file);

}  // namespace redoubt::clusterd
