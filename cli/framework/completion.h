#pragma once

#include <string>
#include <string_view>

#include "cli/framework/command.h"

namespace redoubt::cli {

// `shell` is bash, zsh or fish.
std::string completion_script(const Commands& commands, std::string_view shell);

}  // namespace redoubt::cli
