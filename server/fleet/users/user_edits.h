// What an edit of a node's configuration changes in the shared users. No clock, socket or disk.
#pragma once

#include <string>
#include <vector>

#include "server/features/access/declared_users.h"
#include "server/fleet/users/user_record.h"

namespace redoubt::server {

// The declared users are stored as a UserRecord, with `read_at` as each stamp.
UserRecord to_record(const DeclaredUsers& declared, UserRecord::Stamp read_at);
DeclaredUsers declared_users_in(const UserRecord& record);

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
