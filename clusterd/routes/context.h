// What route handlers share.
#pragma once

#include <string>

#include "clusterd/api/call.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/monitoring/monitor.h"
#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd {

class Jobs;

struct NodePlace {
  const topology::Group* group;
  const topology::Node* node;
};

struct Context {
  net::EventLoop& loop;
  Fleet& fleet;
  NodeLinks& links;
  const Monitor& monitor;
  const Jobs& jobs;

  FleetState state() const {
    return {fleet.topology(), fleet.observations(), monitor.histories(), fleet.stale_reason()};
  }
  Result<const topology::Group*, Problem> group(const std::string& name) const;
  Result<NodePlace, Problem> node(const std::string& id_or_address) const;

  // Makes the change and calls `then`; or, for a dry run, checks it and answers with `effects`.
  Outcome change(const CallPtr& call, topology::Change change, const std::vector<std::string>& effects,
                 std::function<void()> then) const;
};

const topology::Node* find_node(const topology::Group& group, const std::string& id_or_address);

using ContextHandler = Outcome (*)(const Context&, const CallPtr&);

// `context` must outlive the route.
inline std::function<Outcome(const CallPtr&)> bind_handler(const Context& context, ContextHandler handler) {
  return [&context, handler](const CallPtr& call) { return handler(context, call); };
}

void add_fleet_routes(RouteTable& routes, const Context& context);
void add_group_routes(RouteTable& routes, const Context& context);
void add_cutover_routes(RouteTable& routes, const Context& context);
void add_member_routes(RouteTable& routes, const Context& context);
void add_loss_routes(RouteTable& routes, const Context& context);
void add_inspection_routes(RouteTable& routes, const Context& context);
void add_settings_routes(RouteTable& routes, const Context& context);
void add_key_scan_routes(RouteTable& routes, const Context& context);

}  // namespace redoubt::clusterd
