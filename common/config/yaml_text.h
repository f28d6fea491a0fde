// What YAML files need, as people save them, beyond what yaml-cpp does.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "common/base/split.h"

namespace redoubt::config {

// yaml-cpp does not end a line at a lone CR, so a first comment would swallow the whole file.
inline std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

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
