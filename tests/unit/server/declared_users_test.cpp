#include "server/fleet/users/user_edits.h"

#include <gtest/gtest.h>

#include <string>

namespace redoubt::server {
namespace {

// The default user once the edit is applied to `present`.
std::string edited(const DeclaredUsers& before, const DeclaredUsers& after, std::string present) {
  for (const UserEdit& edit : edits_between(before, after)) present = edit.applied_to(present);
  return present;
}

TEST(DeclaredUsers, ANewPasswordLeavesThePermissionsThatACommandGave) {
  EXPECT_EQ(edited({.password = "#1"}, {.password = "#2"}, "on sanitize-payload #9 ~* &* +@all -flushall"),
            "on sanitize-payload #2 ~* &* +@all -flushall");
}

TEST(DeclaredUsers, RemovingTheLineThatShadowedRequirepassOpensNothing) {
  const std::string line = "off nopass sanitize-payload ~* &* +@all";
  EXPECT_EQ(edited({{{"default", line}}, "#1"}, {.password = "#1"}, line), "on sanitize-payload #1 ~* &* +@all");
}

TEST(DeclaredUsers, ReadBackFromTheirRecord) {
  const DeclaredUsers declared{{{"ann", "on sanitize-payload #1 -@all"}}, "nopass"};
  EXPECT_EQ(declared_users_in(UserRecord::decode(to_record(declared, {}).encode()).take()), declared);
}

}  // namespace
}  // namespace redoubt::server
