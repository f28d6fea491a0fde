#include "common/setup/join_token.h"

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::setup {
namespace {

constexpr std::string_view kTokenPrefix = "rdj";

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::string to_string(const JoinToken& token) {
  return fmt::format("{}_{}_{}", kTokenPrefix, token.authority, token.secret);
}

Result<JoinToken> parse_join_token(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const std::vector<std::string_view> parts = split(lower, '_');
  if (parts[0] != kTokenPrefix) return error("a join token starts with rdj_, and comes from `redoubt host invite`");
  if (parts.size() != 3 || !is_hex(parts[1], JoinToken::kAuthorityDigits) ||
      !is_hex(parts[2], JoinToken::kSecretDigits)) {
    return error("the join token is cut short or altered: copy it again");
  }
  return JoinToken{std::string(parts[1]), std::string(parts[2])};
}

}  // namespace redoubt::setup
