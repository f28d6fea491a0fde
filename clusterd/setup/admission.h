// Lets new hosts into the fleet: makes join tokens, and hands the fleet's secrets to a host that brings one.
#pragma once

#include <memory>
#include <optional>

#include "clusterd/access/login_limit.h"
#include "clusterd/api/call.h"
#include "clusterd/setup/invitations.h"

namespace redoubt::control {
class FleetSecret;
}

namespace redoubt::clusterd {

class Audit;
class Fleet;

class Admission {
 public:
  Admission(Fleet& fleet, Audit& audit, const control::FleetSecret& secret,
            std::optional<setup::HostDirectory> directory);

  void add_routes(RouteTable& routes);
  // Serves setup::kJoinPath. It is outside the API, since its caller has no API token.
  void serve_join(http::Request request, const std::shared_ptr<http::Responder>& responder);

 private:
  Outcome invite(const CallPtr& call);
  Outcome join(http::Request request, const std::shared_ptr<http::Responder>& responder);
  Result<setup::Welcome> make_welcome() const;
  Outcome check_name_is_free(const setup::JoinRequest& request) const;

  Fleet& fleet_;
  Audit& audit_;
  const control::FleetSecret& secret_;
  const std::optional<setup::HostDirectory> directory_;
  const Route join_route_{.method = "POST", .path = setup::kJoinPath, .id = "joinHost"};
  Invitations invitations_;
  LoginLimit limit_;
};

}  // namespace redoubt::clusterd
