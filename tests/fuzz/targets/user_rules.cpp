// A user's rules. They must read the same once written again, and never count as weaker than themselves.
// A line of rules must divide in the same way as the arguments of ACL SETUSER.
#include "common/control/user_rules.h"

#include <algorithm>

#include "common/base/split.h"
#include "common/control/acl_rule.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {"on nopass sanitize-payload ~* &* +@all", "off skip-sanitize-payload #0a #1b resetchannels -@all (~k +get)"};
}

bool run(std::string_view input) {
  const std::string text = control::UserRules::parse(input).text();
  REDOUBT_CHECK(control::UserRules::parse(text).text() == text);
  REDOUBT_CHECK(control::weakened_users({{"default", std::string(input)}}, {{"default", text}}).empty());

  const std::vector<control::AclRule> rules = control::parse_acl_rules(input);
  for (const control::AclRule& rule : rules) {
    REDOUBT_CHECK(rule.text.find(rule.subject) != std::string_view::npos);
    if (rule.kind != control::AclRule::Kind::kSelector) continue;
    for (const control::AclRule& inner : control::rules_in(rule)) REDOUBT_CHECK(!inner.text.empty());
  }
  if (Result<std::vector<std::string>> arguments = control::join_acl_selectors(split(input, ' '))) {
    std::erase(*arguments, "");
    REDOUBT_CHECK(std::ranges::equal(*arguments, rules, {}, {}, &control::AclRule::text));
  }
  return true;
}

}  // namespace redoubt::fuzz
