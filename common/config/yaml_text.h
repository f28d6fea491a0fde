#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "common/base/split.h"

namespace redoubt::config {

// To append to a YAML syntax error: names a likely cause that the user cannot see. Empty if there is none.
inline std::string yaml_hint(std::string_view text) {
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::string_view code = line.substr(0, line.find('#'));
    if (code.find("\u00a0") != std::string_view::npos) {
      return fmt::format(" (line {} has a no-break space: type a plain one)", number);
    }
    if (code.starts_with('\t') && !trim(code).empty()) {
      return fmt::format(" (line {} is indented with a tab: use spaces)", number);
    }
  }
  return "";
}

}  // namespace redoubt::config
