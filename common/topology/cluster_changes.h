// Changes to clusters, slot owners and jobs.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "common/topology/cluster.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;

struct CreateCluster {
  std::string name;
  std::vector<Shard> shards;
};
REDOUBT_RECORD(CreateCluster, name, shards)

// Sentinels propose this for an overdue move.
struct AbortMove {
  MoveId id{};
  std::string reason;
};
REDOUBT_RECORD(AbortMove, id, reason)

Verdict edit(Draft& draft, const CreateCluster& change);
Verdict edit(Draft& draft, const AbortMove& change);

// Every change above; change.h adds them to Change.
using ClusterChanges = std::variant<CreateCluster, AbortMove>;

// Part of every epoch change.
void abort_moves_of(Draft& draft, const std::string& group, const std::string& reason);
// The job of a switchover starts and ends with its intent. An empty `error` means success.
Verdict start_switchover_job(Draft& draft, const JobId& id, const std::string& group);
void finish_job(Draft& draft, const JobId& id, const std::string& error);

}  // namespace redoubt::topology
