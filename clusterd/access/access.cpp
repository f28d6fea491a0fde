#include "clusterd/access/access.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::string_view kAdminName = "admin";
constexpr std::size_t kMostTokens = 1000;

std::string_view bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view header = http::find_header(request.headers, "Authorization").value_or("");
  return equals_ignore_case(header.substr(0, kScheme.size()), kScheme) ? trim(header.substr(kScheme.size())) : "";
}

// Another origin cannot send this header without a CORS preflight, and none is ever granted.
bool is_cross_site_change(const http::Request& request) {
  return request.method != "GET" && request.method != "HEAD" &&
         (!http::find_header(request.headers, "X-Redoubt-Request") ||
          http::find_header(request.headers, "Sec-Fetch-Site").value_or("same-origin") != "same-origin");
}

json::value* find_named(json::array& tokens, const std::string& name) {
  return std::ranges::find_if(tokens, [&](const json::value& token) { return token.at("name").as_string() == name; });
}

}  // namespace

bool has_credential(const http::Request& request) {
  return !bearer_token(request).empty() || find_session_cookie(request.headers);
}

Problem missing_credential() { return {401, "Send a token, as \"Authorization: Bearer TOKEN\"."}; }

Access::Access(const Clock& clock, RecordStore& store, std::string_view admin_token, Cookies::Secrets secrets,
               bool serves_https)
    : clock_(clock),
      admin_hash_(sha256_hex(admin_token)),
      tokens_(store, "tokens"),
      cookies_(std::move(secrets)),
      serves_https_(serves_https) {
  tokens_.follow();
}

void Access::identify(const http::Request& request, OnActor done) {
  if (!has_credential(request)) return done(missing_credential());
  const std::string& host = request.remote.host;
  Credential credential;
  if (const std::string_view token = bearer_token(request); !token.empty()) {
    credential.bearer_hash = sha256_hex(token);
    if (!limit_.allows(host, credential.bearer_hash, clock_.now())) {
      return done(Problem{429, fmt::format("This host sent {} wrong tokens within {} seconds. Try again later.",
                                           LoginLimit::kFailures, LoginLimit::kWindow.count())});
    }
  } else if (is_cross_site_change(request)) {
    return done(
        Problem{403, "A change made with a cookie must come from this site, with an X-Redoubt-Request header."});
  } else {
    credential.cookie = find_session_cookie(request.headers);
  }

  const auto decide = [this, credential, host, done](const Outcome& read) {
    const std::optional<Actor> actor = find(credential);
    if (actor && !credential.cookie) limit_.note_success(host, credential.bearer_hash);
    if (actor) return done(*actor);
    if (credential.cookie) return done(Problem{401, "The session has ended. Log in again."});
    log::warn("A wrong token came from {}", host);
    done(Problem{401, read ? "The token is unknown or revoked." : "The token is unknown here. " + read.error().detail});
  };
  if (find(credential)) return decide({});
  if (!credential.cookie) limit_.note_failure(host, clock_.now());
  tokens_.refresh(decide);  // It may have been made a moment ago, through another daemon.
}

std::vector<Access::Token> Access::tokens() const {
  std::vector<Token> tokens{{{std::string(kAdminName), Role::kAdmin}, admin_hash_}};
  for (const json::value& stored : tokens_.items()) {
    const Role role = parse_role(stored.at("role").as_string()).value_or(Role::kAnyone);
    tokens.push_back({{std::string(stored.at("name").as_string()), role}, std::string(stored.at("hash").as_string())});
  }
  return tokens;
}

std::optional<Actor> Access::find(const Credential& credential) const {
  for (const Token& token : tokens()) {
    const bool matches = credential.cookie ? credential.cookie->token_name == token.actor.name &&
                                                 cookies_.accepts(*credential.cookie, token.hash, clock_.wall())
                                           : same_secret(credential.bearer_hash, token.hash);
    if (matches) return token.actor;
  }
  return std::nullopt;
}

Result<std::string, Problem> Access::open_session(const http::Request& request, const Actor& actor) const {
  const std::string_view token = bearer_token(request);
  if (token.empty()) return missing_credential();  // A cookie may not prolong itself.
  const bool https = serves_https_ || http::find_header(request.headers, "X-Forwarded-Proto") == "https";
  return cookies_.issue(actor.name, sha256_hex(token), clock_.wall(), https);
}

std::string Access::end_session(const http::Request& request) {
  return cookies_.end(find_session_cookie(request.headers), clock_.wall());
}

void Access::list_tokens(std::function<void(Result<json::array, Problem>)> done) {
  tokens_.refresh([this, done = std::move(done)](const Outcome& outcome) {
    if (!outcome) return done(outcome.error());
    json::array shown = tokens_.items();
    for (json::value& entry : shown) entry.as_object().erase("hash");
    done(std::move(shown));
  });
}

void Access::create_token(const std::string& name, const std::string& role, const Actor& creator,
                          std::function<void(Result<json::object, Problem>)> done) {
  const std::string secret = "rdt_" + random_hex(48);
  const json::object token{
      {"name", name}, {"role", role}, {"created_at", count_of(clock_.wall())}, {"created_by", creator.name}};
  const auto add = [name, token, hash = sha256_hex(secret)](json::array& tokens) -> Outcome {
    if (name == kAdminName || find_named(tokens, name) != tokens.end()) {
      return Problem{409, fmt::format("There is already a token named {}.", name), "name"};
    }
    if (tokens.size() >= kMostTokens) return conflict(fmt::format("A fleet has at most {} tokens.", kMostTokens));
    tokens.emplace_back(token).as_object()["hash"] = hash;
    return {};
  };
  tokens_.update(add, [done = std::move(done), token, secret](const Outcome& outcome) {
    if (!outcome) return done(outcome.error());
    json::object shown = token;
    shown["token"] = secret;
    done(std::move(shown));
  });
}

void Access::revoke_token(const std::string& name, std::function<void(Outcome)> done) {
  if (name == kAdminName) {
    return done(conflict("The admin token comes from the daemon's configuration: change it there."));
  }
  const auto remove = [name](json::array& tokens) -> Outcome {
    const json::value* token = find_named(tokens, name);
    if (token == tokens.end()) return not_found(fmt::format("There is no token named {}.", name));
    tokens.erase(token);
    return {};
  };
  tokens_.update(remove, std::move(done));
}

}  // namespace redoubt::clusterd
