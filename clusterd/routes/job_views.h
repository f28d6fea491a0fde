// Clusters, plans, readiness reports and jobs as the API shows them.
#pragma once

#include <string>

#include "clusterd/api/json.h"
#include "clusterd/api/schema.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

struct ClusterUsage;
struct JobProgress;
struct Plan;
struct ReadinessReport;

json::object cluster_json(const topology::Topology& topology, const topology::Cluster& cluster);
json::object slot_stats_json(const ClusterUsage& usage);
json::object plan_json(const ClusterUsage& before, const Plan& plan, const std::string& id);
json::object readiness_json(const ReadinessReport& report);
json::object job_json(const topology::Topology& topology, const topology::Job& job, const JobProgress& progress);

Schema cluster_schema();
Schema slot_stats_schema();
Schema plan_schema();
Schema readiness_schema();
Schema job_kind_schema();
Schema job_schema();

}  // namespace redoubt::clusterd
