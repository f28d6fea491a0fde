// A sentinel's ACL users, in Redis's rule language. Rules for keys and databases are kept and mean nothing: it has
// none.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/control/acl_rule.h"
#include "common/control/allowed_databases.h"

namespace redoubt::sentinel {

// One set of permissions. A user may do what any one of its selectors allows.
class Selector {
 public:
  explicit Selector(bool all_channels);

  Status apply(const control::AclRule& rule);
  std::string describe() const;
  bool may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const;
  bool may_subscribe(std::string_view channel, bool is_pattern) const;

 private:
  struct CommandRule {
    bool allows = false;
    std::string subject;  // Such as "@all" or "sentinel|set".

    bool operator==(const CommandRule&) const = default;
  };

  Status add_command_rule(const control::AclRule& rule);

  std::vector<CommandRule> commands_;  // The last that matches decides.
  std::set<std::string> channels_;
  std::set<std::string> key_rules_;
  control::AllowedDatabases databases_;
};

class User {
 public:
  // `all_channels` is acl-pubsub-default.
  explicit User(bool all_channels = false) : all_channels_(all_channels), selectors_{Selector(all_channels)} {}
  static User with_all_rights(bool all_channels = false);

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
  Status apply(const control::AclRule& rule);
  Status change_password(const control::AclRule& rule);
  Status add_selector(const control::AclRule& rule);

  bool all_channels_;
  bool enabled_ = false;
  bool no_password_ = false;
  std::set<std::string> hashes_;
  std::vector<Selector> selectors_;  // The first is the user's own.
};

}  // namespace redoubt::sentinel
