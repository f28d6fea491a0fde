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
#include "clusterd/api/route.h"
#include "clusterd/api/shared_list.h"

namespace redoubt::clusterd {

class Access {
 public:
  using OnActor = std::function<void(Result<Actor, Problem>)>;

  Access(RecordStore& store, std::string_view admin_token, Cookies::Secrets secrets, bool serves_https);

  // May call `done` before it returns.
  void identify(const http::Request& request, OnActor done);
  void add_routes(RouteTable& routes);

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
  Outcome log_in(Call& call) const;
  Outcome create_token(const CallPtr& call);
  Outcome revoke_token(const CallPtr& call);

  std::string admin_hash_;
  SharedList tokens_;
  Cookies cookies_;
  bool serves_https_;
  LoginLimit limit_;
};

bool has_credential(const http::Request& request);
Problem missing_credential();

}  // namespace redoubt::clusterd
