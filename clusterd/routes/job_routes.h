// The cluster and job routes, with the runner behind them.
#pragma once

#include "clusterd/api/json.h"
#include "clusterd/api/route.h"
#include "clusterd/jobs/runner.h"
#include "common/topology/change.h"

namespace redoubt::clusterd {

class NodeLinks;

// Ids sort by the time of their making.
topology::JobId new_job_id();

class Jobs {
 public:
  Jobs(net::EventLoop& loop, Fleet& fleet, NodeLinks& links);

  void add_routes(RouteTable& routes);
  // Answers with the job as it is now, or with 404.
  void reply_job(Call& call, const topology::JobId& id) const;

 private:
  Outcome get_job(const CallPtr& call);
  Outcome change_job(const CallPtr& call, topology::Change change);

  net::EventLoop& loop_;
  Fleet& fleet_;
  NodeLinks& links_;
  JobRunner runner_;
};

}  // namespace redoubt::clusterd
