// What route handlers share.
#pragma once

#include <string>

#include "clusterd/api/call.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/health/checkup.h"
#include "clusterd/jobs/runner.h"
#include "clusterd/monitoring/monitor.h"
#include "clusterd/monitoring/report.h"
#include "clusterd/setup/renewer.h"

namespace redoubt::clusterd {

class HistoryReader;

namespace backups {
class Backups;
}

namespace placement {
class Mender;
}

namespace sources {
class Keeper;
}

struct NodePlace {
  const topology::Group* group;
  const topology::Node* node;
};

// What it refers to outlives every call, so a callback may keep a copy.
struct Context {
  net::EventLoop& loop;
  Fleet& fleet;
  NodeLinks& links;
  Monitor& monitor;
  Checkups& checkups;
  const JobRunner& jobs;
  HistoryReader& history;
  const Renewer& renewer;
  placement::Mender& mender;
  const sources::Keeper& keeper;
  backups::Backups& backups;

  FleetState state() const;
  Result<const topology::Group*, Problem> group(const std::string& name) const;
  Result<NodePlace, Problem> node(const std::string& id_or_address) const;
  // The cluster that the call's path names.
  Result<const topology::Cluster*, Problem> cluster_of(const Call& call) const;
  std::vector<const topology::Group*> groups_of(const topology::Cluster& cluster) const;

  // Makes the change and calls `then`; or, for a dry run, checks it and answers with `effects`.
  Outcome change(const CallPtr& call, topology::Change change, const std::vector<std::string>& effects,
                 std::function<void()> then) const;
  json::object show_job(const topology::Job& job) const;
  // Answers with the job as it is now, or with 404.
  void reply_job(Call& call, const topology::JobId& id) const;
};

const topology::Node* find_node(const topology::Group& group, const std::string& id_or_address);
Problem no_such_cluster(std::string_view name);

using ContextHandler = Outcome (*)(const Context&, const CallPtr&);

// `context` must outlive the route.
inline std::function<Outcome(const CallPtr&)> bind_handler(const Context& context, ContextHandler handler) {
  return [&context, handler](const CallPtr& call) { return handler(context, call); };
}

}  // namespace redoubt::clusterd
