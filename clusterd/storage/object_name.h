#pragma once

#include <string_view>

#include "common/base/result.h"

namespace redoubt::clusterd {

// Letters, digits and . _ - between single slashes, with no part that is "." or "..".
bool is_object_name(std::string_view name);
Status check_object_name(std::string_view name);
Status check_folder_name(std::string_view folder);  // A name and a slash, or empty for the whole destination.

}  // namespace redoubt::clusterd
