// Takes each request under /api/v1 through the same steps, in this order: who is calling, which route, their role,
// the query and body, the quorum, Idempotency-Key, If-Match, the handler, and the audit history.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clusterd/api/route.h"
#include "common/http/server.h"

namespace redoubt::clusterd {

class Access;
class Audit;
class Fleet;
class Idempotency;

// A request's target, decoded.
struct Target {
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> query;
};

Result<Target, Problem> parse_target(std::string_view text);
bool is_api_target(std::string_view text);
http::Response wrong_method(const std::vector<std::string_view>& allowed_methods);

class Gateway {
 public:
  Gateway(const RouteTable& routes, const Fleet& fleet, Access& access, Audit& audit, Idempotency& idempotency)
      : routes_(routes), fleet_(fleet), access_(access), audit_(audit), idempotency_(idempotency) {}

  void serve(http::Request request, const std::shared_ptr<http::Responder>& responder);

 private:
  Outcome dispatch(http::Request request, Actor actor, const std::shared_ptr<http::Responder>& responder);
  void run(const CallPtr& call) const;
  void finish(Call& call, http::Response response, bool holds_key);

  const RouteTable& routes_;
  const Fleet& fleet_;
  Access& access_;
  Audit& audit_;
  Idempotency& idempotency_;
};

}  // namespace redoubt::clusterd
