#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::setup {

// Replaces a file as a whole, whatever the umask, and follows no link in doing so. The new file has the owner and the
// group of `owned_like`, or else of its directory.
Status install_file(const std::string& path, std::string_view contents, unsigned mode, std::string owned_like = "");

}  // namespace redoubt::setup
