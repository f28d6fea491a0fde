// What clients call each command, after `rename-command`.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::sentinel {

class CommandNames {
 public:
  // An empty name disables the command.
  Status rename(std::string_view name, std::string_view new_name);
  bool names(std::string_view word, std::string_view command) const;

 private:
  std::string_view command_named(std::string_view word) const;  // Empty if there is none.

  std::map<std::string_view, std::string> renamed_;
};

}  // namespace redoubt::sentinel
