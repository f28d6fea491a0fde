// Session cookies. One is a token's name and an expiry, signed with the fleet secret and that token's hash: every
// daemon of the fleet accepts it, and it dies with the token.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"
#include "common/http/message.h"

namespace redoubt::clusterd {

struct SessionCookie {
  std::string token_name;
  UnixMillis expires;
  std::string nonce;
  std::string signature;
};

std::optional<SessionCookie> find_session_cookie(const http::Headers& headers);

class Cookies {
 public:
  static constexpr Seconds kLifetime = std::chrono::hours(12);

  // The fleet secret's values as they are now. The first signs, and any is accepted.
  using Secrets = std::function<std::vector<std::string>()>;

  explicit Cookies(Secrets secrets) : secrets_(std::move(secrets)) {}

  // These two yield the value of a Set-Cookie header.
  std::string issue(const std::string& token_name, std::string_view token_hash, UnixMillis now, bool https) const;
  std::string end(const std::optional<SessionCookie>& cookie, UnixMillis now);
  bool accepts(const SessionCookie& cookie, std::string_view token_hash, UnixMillis now) const;

 private:
  Secrets secrets_;
  std::map<std::string, UnixMillis> ended_;  // By signature, until each would have expired.
};

}  // namespace redoubt::clusterd
