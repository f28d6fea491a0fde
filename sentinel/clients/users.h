// A sentinel's ACL users, in Redis's rule language. Key patterns are accepted and mean nothing: it has no keys.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/control/acl_rule.h"

namespace redoubt::sentinel {

class User {
 public:
  static User with_all_rights();
  // Changes nothing if any rule is wrong.
  Status apply(std::span<const std::string> rules);
  // Rules that make an equal user from a new one. Passwords appear as hashes.
  std::string describe() const;

  bool needs_no_password() const { return enabled_ && no_password_; }
  bool accepts(std::string_view password) const;
  // `categories` are the command's, each between spaces: " admin slow ".
  bool may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const;
  bool may_subscribe(std::string_view channel, bool is_pattern) const;

 private:
  struct CommandRule {
    bool allows = false;
    std::string subject;  // Such as "@all" or "sentinel|set".

    bool operator==(const CommandRule&) const = default;
  };

  Status apply(const control::AclRule& rule);
  Status change_password(const control::AclRule& rule);
  Status add_command_rule(const control::AclRule& rule);

  bool enabled_ = false;
  bool no_password_ = false;
  std::set<std::string> hashes_;
  std::vector<CommandRule> commands_;  // The last that matches decides.
  std::set<std::string> channels_;
};

}  // namespace redoubt::sentinel
