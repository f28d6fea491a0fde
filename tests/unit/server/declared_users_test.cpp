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

TEST(DeclaredUsers, AnEditBringsBackNoDatabaseThatACommandTookAway) {
  const auto user = [](const std::string& middle) { return "on sanitize-payload #1 ~* &* " + middle + "+@all"; };
  // The line before and after the edit, the user as commands left it, and the result.
  const std::string rows[][4] = {{"db=1,2 ", "db=1,2,10 ", "db=2 ", "db=2,10 "},
                                 {"db=1,2 ", "db=1 ", "db=2 ", "resetdbs "},
                                 {"", "db=1,2 ", "db=2,3 ", "db=2 "},
                                 {"db=1,2 ", "db=1 ", "", "db=1 "},
                                 {"db=1 ", "", "db=2 ", ""}};
  for (const auto& [was, now, present, result] : rows)
    EXPECT_EQ(edited({{{"ann", user(was)}}}, {{{"ann", user(now)}}}, user(present)), user(result)) << was << now;
  EXPECT_EQ(edited({{{"ann", user("")}}}, {{{"ann", user("") + " -get"}}}, user("db=3 ")), user("db=3 ") + " -get");
}

TEST(DeclaredUsers, LosingALimitOnDatabasesWeakensTheDefaultUser) {
  const control::RulesByUser limited{{"default", "on nopass ~* &* db=1 +@all"}};
  const control::RulesByUser open{{"default", "on nopass ~* &* +@all"}};
  EXPECT_EQ(control::weakened_users(limited, open).size(), 1U);
  EXPECT_TRUE(control::weakened_users(open, limited).empty());
}

TEST(DeclaredUsers, ReadBackFromTheirRecord) {
  const DeclaredUsers declared{{{"ann", "on sanitize-payload #1 -@all"}}, "nopass"};
  EXPECT_EQ(declared_users_in(UserRecord::decode(to_record(declared, {}).encode()).take()), declared);
}

}  // namespace
}  // namespace redoubt::server
