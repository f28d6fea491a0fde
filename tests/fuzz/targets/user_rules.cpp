// A user's rules. They must read the same once written again, and never count as weaker than themselves.
#include "common/control/user_rules.h"

#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {"on nopass sanitize-payload ~* &* +@all", "off skip-sanitize-payload #0a #1b resetchannels -@all (~k +get)"};
}

bool run(std::string_view input) {
  const std::string text = control::UserRules::parse(input).text();
  REDOUBT_CHECK(control::UserRules::parse(text).text() == text);
  REDOUBT_CHECK(control::weakened_users({{"default", std::string(input)}}, {{"default", text}}).empty());
  return true;
}

}  // namespace redoubt::fuzz
