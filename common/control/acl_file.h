// An ACL file: a line of `user NAME RULE...` for each user, with no quoting.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"

namespace redoubt::control {

std::vector<std::string> acl_words(std::string_view line);

// Gives `declare` each user's name and then its rules. An error names `source` and the line.
Status read_acl_file(std::string_view text, std::string_view source,
                     FunctionRef<Status(std::span<const std::string> words)> declare);

}  // namespace redoubt::control
