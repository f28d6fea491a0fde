#include "clusterd/access/cookies.h"

#include <algorithm>
#include <vector>

#include "common/base/crypto.h"
#include "common/base/random.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::string_view kPrefix = "redoubt_session=";
constexpr std::string_view kAttributes = "Path=/; HttpOnly; SameSite=Strict";
constexpr std::size_t kMostEnded = 10'000;

std::string signed_part(const SessionCookie& cookie) {
  return fmt::format("{}:{}:{}", cookie.token_name, count_of(cookie.expires), cookie.nonce);
}

std::string sign(const std::string& secret, const SessionCookie& cookie, std::string_view token_hash) {
  return hmac_hex(secret, fmt::format("session {} {}", token_hash, signed_part(cookie)));
}

}  // namespace

std::optional<SessionCookie> find_session_cookie(const http::Headers& headers) {
  for (const std::string_view pair : split(http::find_header(headers, "Cookie").value_or(""), ';')) {
    if (!trim(pair).starts_with(kPrefix)) continue;
    const std::vector<std::string_view> parts = split(trim(pair).substr(kPrefix.size()), ':');
    if (parts.size() != 4 || !parse_integer(parts[1])) continue;
    return SessionCookie{std::string(parts[0]), unix_millis(*parse_integer(parts[1])), std::string(parts[2]),
                         std::string(parts[3])};
  }
  return std::nullopt;
}

std::string Cookies::issue(const std::string& token_name, std::string_view token_hash, UnixMillis now,
                           bool https) const {
  const SessionCookie cookie{token_name, now + kLifetime, random_hex(16)};
  return fmt::format("{}{}:{}; Max-Age={}; {}{}", kPrefix, signed_part(cookie),
                     sign(secrets_().front(), cookie, token_hash), kLifetime.count(), kAttributes,
                     https ? "; Secure" : "");
}

std::string Cookies::end(const std::optional<SessionCookie>& cookie, UnixMillis now) {
  std::erase_if(ended_, [&](const auto& entry) { return entry.second <= now; });
  if (ended_.size() >= kMostEnded) ended_.erase(ended_.begin());
  if (cookie) ended_.emplace(cookie->signature, cookie->expires);
  return fmt::format("{}; Max-Age=0; {}", kPrefix, kAttributes);
}

bool Cookies::accepts(const SessionCookie& cookie, std::string_view token_hash, UnixMillis now) const {
  const auto signs = [&](const std::string& secret) {
    return same_secret(cookie.signature, sign(secret, cookie, token_hash));
  };
  return std::ranges::any_of(secrets_(), signs) && now < cookie.expires && !ended_.contains(cookie.signature);
}

}  // namespace redoubt::clusterd
