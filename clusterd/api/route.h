// The one table that gives routing, roles, request checks and the OpenAPI document.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/api/problem.h"
#include "clusterd/api/role.h"
#include "clusterd/api/schema.h"

namespace redoubt::clusterd {

constexpr std::string_view kApiPrefix = "/api/v1";

class Call;
using CallPtr = std::shared_ptr<Call>;

// By the time `handler` runs, the role, query, body and If-Match have been checked, and a topology is known.
// It returns a Problem, or answers through the Call, now or later.
struct Route {
  std::string_view method;
  std::string_view path;  // Under /api/v1: "/groups/{name}".
  std::string_view id;    // The OpenAPI operationId: "getGroup".
  std::string_view summary;
  Role role = Role::kViewer;
  std::vector<Field> query;  // All optional. `limit`, `cursor` and `dry_run` come from the fields below.
  Schema body;
  int status = 200;  // With 202, the reply is a job and gets a Location header.
  Schema reply;
  Schema dry_run;  // If set, the route takes dry_run, in its query or body, and then answers this with 200.
  bool paged = false;
  bool streams = false;       // It also answers as text/event-stream.
  bool local = false;         // Works without the sentinels, and changes nothing that they keep.
  bool only_asks = false;     // It changes nothing, and is a POST only for the size of its question.
  bool secret_reply = false;  // Never kept for an Idempotency-Key.
  // The ETag of the resource, or "" if there is none. Without it, the topology's version stands in.
  std::function<std::string(const Call&)> tag;
  std::function<Outcome(const CallPtr&)> handler;
};

class RouteTable {
 public:
  struct Match {
    const Route* route = nullptr;
    std::vector<std::pair<std::string_view, std::string>> parameters;
    std::vector<std::string_view> other_methods;  // Those that the path has, if `route` is null.
  };

  void add(Route route);
  Match match(std::string_view method, const std::vector<std::string>& segments) const;
  const std::deque<Route>& all() const { return routes_; }

 private:
  std::deque<Route> routes_;
};

// "/groups/{name}" as "groups" and "{name}".
std::vector<std::string_view> path_segments(std::string_view path);

}  // namespace redoubt::clusterd
