// A user's rules as ACL LIST gives them, and the one definition of when a node's access would be weakened.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/resp/value.h"

namespace redoubt::control {

struct UserRules {
  static constexpr std::string_view kNoPassword = "nopass";
  static constexpr std::string_view kEverything = "~* &* +@all";

  // Takes any text: a rule that is neither a flag nor a password counts as a permission.
  static UserRules parse(std::string_view text);
  std::string text() const;
  bool operator==(const UserRules&) const = default;

  bool enabled = false;
  bool sanitize_payload = true;
  std::string passwords;    // `nopass`, or a `#hash` for each.
  std::string permissions;  // Keys, channels, databases, commands and selectors.
};

using RulesByUser = std::map<std::string, std::string>;

RulesByUser parse_acl_list(const resp::Value& lines);
// The users of `own` as whom `taken` lets a client do more without a password.
std::vector<std::string> weakened_users(const RulesByUser& own, const RulesByUser& taken);

}  // namespace redoubt::control
