// What lets one host into one fleet: "rdj_", the authority's digest, "_" and a secret, both in hex.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::setup {

struct JoinToken {
  static constexpr std::size_t kAuthorityDigits = 64;
  static constexpr std::size_t kSecretDigits = 32;
  static constexpr Millis kLongestValidity = std::chrono::days(7);

  std::string authority;  // Its key_digest(). The secret is sent only to a server that this authority vouches for.
  std::string secret;

  bool operator==(const JoinToken&) const = default;
};

std::string to_string(const JoinToken& token);
// The error does not repeat the text.
Result<JoinToken> parse_join_token(std::string_view text);

}  // namespace redoubt::setup
