// The databases that a set of ACL permissions covers: all of them, until a rule says otherwise.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/control/acl_rule.h"

namespace redoubt::control {

struct AllowedDatabases {
  static bool takes(const AclRule& rule);
  // Each rule replaces the one before. A malformed one changes nothing.
  Status apply(const AclRule& rule);

  bool are_all() const { return !listed; }
  bool contains(int database) const { return !listed || listed->contains(database); }
  // Empty for all of them, so that Redis and earlier releases can read the rules of such a user.
  std::string describe() const;
  bool operator==(const AllowedDatabases&) const = default;

  std::optional<std::set<int>> listed;
};

}  // namespace redoubt::control
