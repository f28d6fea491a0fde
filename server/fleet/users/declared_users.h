// What a node's configuration says of users, and what an edit of it changes. No clock, socket or disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/control/user_rules.h"
#include "server/fleet/users/user_record.h"

namespace redoubt::server {

struct DeclaredUsers {
  // Stored as a UserRecord, with `read_at` as each stamp.
  static DeclaredUsers from(const UserRecord& record);
  UserRecord to_record(UserRecord::Stamp read_at) const;
  // A configuration that says nothing of the default user leaves it alone: a forgotten flag must not open a group.
  bool omits_default() const { return !password && !lines.contains("default"); }
  bool operator==(const DeclaredUsers&) const = default;

  control::RulesByUser lines;           // From `user` directives or the ACL file.
  std::optional<std::string> password;  // From `requirepass`, as UserRules::passwords.
};

struct UserEdit {
  enum class Outcome { kMade, kAlreadyMade, kUserIsGone, kPasswordIsRetired };

  // Only the parts that were edited change, so that a new permission does not bring back a retired password.
  // `present` is empty if there is no such user, and so is the result.
  std::string applied_to(const std::string& present) const;
  // The edit was made at some time after `read_at`, so it yields to what has replaced it since then.
  Outcome make_in(UserRecord& record, UserRecord::Stamp read_at, UserRecord::Stamp now) const;

  std::string name;
  std::string before;  // Empty if it was not declared.
  std::string after;
};

std::vector<UserEdit> edits_between(const DeclaredUsers& before, const DeclaredUsers& after);

}  // namespace redoubt::server
