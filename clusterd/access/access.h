// Who may call the API: the configured admin token, named tokens, and the cookies that they are exchanged for.
// - Only hashes of named tokens are stored.
// - A token revoked through another daemon stops working here as soon as the sentinels say so.
// - Without a quorum, the tokens last read go on working, so that operators can still look.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clusterd/access/cookies.h"
#include "clusterd/access/login_limit.h"
#include "clusterd/api/role.h"
#include "clusterd/api/shared_list.h"
#include "common/base/clock.h"

namespace redoubt::clusterd {

class Access {
 public:
  using OnActor = std::function<void(Result<Actor, Problem>)>;

  Access(const Clock& clock, RecordStore& store, std::string_view admin_token, Cookies::Secrets secrets,
         bool serves_https);

  // May call `done` before it returns.
  void identify(const http::Request& request, OnActor done);

  // Each yields the value of a Set-Cookie header.
  Result<std::string, Problem> open_session(const http::Request& request, const Actor& actor) const;
  std::string end_session(const http::Request& request);

  void list_tokens(std::function<void(Result<json::array, Problem>)> done);
  // The result holds the token's secret, which is stored nowhere.
  void create_token(const std::string& name, const std::string& role, const Actor& creator,
                    std::function<void(Result<json::object, Problem>)> done);
  void revoke_token(const std::string& name, std::function<void(Outcome)> done);

 private:
  struct Token {
    Actor actor;
    std::string hash;
  };
  struct Credential {
    std::string bearer_hash;
    std::optional<SessionCookie> cookie;
  };

  std::vector<Token> tokens() const;
  std::optional<Actor> find(const Credential& credential) const;

  const Clock& clock_;
  std::string admin_hash_;
  SharedList tokens_;
  Cookies cookies_;
  bool serves_https_;
  LoginLimit limit_;
};

bool has_credential(const http::Request& request);
Problem missing_credential();

}  // namespace redoubt::clusterd
