#pragma once

#include <algorithm>
#include <string_view>

#include "common/base/split.h"

namespace redoubt::server {

// `names` are separated by spaces.
inline bool is_in_name_list(std::string_view names, std::string_view name) {
  const auto words = split(names, ' ');
  return std::ranges::find(words, name) != words.end();
}

}  // namespace redoubt::server
