// What a node's configuration says of users.
#pragma once

#include <optional>
#include <string>

#include "common/control/user_rules.h"

namespace redoubt::server {

struct DeclaredUsers {
  // A configuration that says nothing of the default user leaves it alone: a forgotten flag must not open a group.
  bool omits_default() const { return !password && !lines.contains("default"); }
  bool operator==(const DeclaredUsers&) const = default;

  control::RulesByUser lines;           // From `user` directives or the ACL file.
  std::optional<std::string> password;  // From `requirepass`, as UserRules::passwords.
};

}  // namespace redoubt::server
