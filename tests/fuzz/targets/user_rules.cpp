// A user's rules. They must read the same once written again, and never count as weaker than themselves.
// A line of rules must divide in the same way as the arguments of ACL SETUSER. The input is an ACL file too.
#include "common/control/user_rules.h"

#include <algorithm>

#include "common/base/split.h"
#include "common/control/acl_file.h"
#include "common/control/acl_rule.h"
#include "common/control/allowed_databases.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {"on nopass sanitize-payload ~* &* +@all", "off skip-sanitize-payload #0a #1b resetchannels -@all (~k +get)",
          "user a on db=0,2 +@all (resetdbs +get)\r\n# b\nuser b alldbs"};
}

bool run(std::string_view input) {
  const std::string text = control::UserRules::parse(input).text();
  REDOUBT_CHECK(control::UserRules::parse(text).text() == text);
  REDOUBT_CHECK(control::weakened_users({{"default", std::string(input)}}, {{"default", text}}).empty());

  const std::vector<control::AclRule> rules = control::parse_acl_rules(input);
  for (const control::AclRule& rule : rules) {
    REDOUBT_CHECK(rule.text.find(rule.subject) != std::string_view::npos);
    if (control::AllowedDatabases read; control::AllowedDatabases::takes(rule) && read.apply(rule) && !read.are_all()) {
      control::AllowedDatabases again;
      REDOUBT_CHECK(again.apply(control::parse_acl_rule(read.describe())).ok() && again == read);
    }
    if (rule.kind != control::AclRule::Kind::kSelector) continue;
    for (const control::AclRule& inner : control::rules_in(rule)) REDOUBT_CHECK(!inner.text.empty());
  }
  if (Result<std::vector<std::string>> arguments = control::join_acl_selectors(split(input, ' '))) {
    std::erase(*arguments, "");
    REDOUBT_CHECK(std::ranges::equal(*arguments, rules, {}, {}, &control::AclRule::text));
  }
  static_cast<void>(control::read_acl_file(input, "file", [](std::span<const std::string> words) {
    REDOUBT_CHECK(!words.empty() && std::ranges::count(words, "") == 0);
    return Status();
  }));
  return true;
}

}  // namespace redoubt::fuzz
