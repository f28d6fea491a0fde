// Changes to clusters, slot owners and jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/topology/cluster.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;

// A primary drops the keys of slots that it does not own, so the proposer checks first who holds data.
struct CreateCluster {
  std::string name;
  std::vector<Shard> shards;
};
REDOUBT_RECORD(CreateCluster, name, shards)

// Its groups become plain groups again, each with the keys that it has.
struct DeleteCluster {
  std::string name;
  bool force = false;  // Even if its slots have spread.
};
REDOUBT_RECORD(DeleteCluster, name, force)

// The group joins with no slots.
struct AddShard {
  std::string cluster;
  std::string group;
};
REDOUBT_RECORD(AddShard, cluster, group)

// A job that moves slots. With no steps it succeeds at once.
struct StartJob {
  Job job;
};
REDOUBT_RECORD(StartJob, job)

struct SteerJob {
  enum class Order { kPause, kResume, kCancel };
  BOOST_DESCRIBE_NESTED_ENUM(Order, kPause, kResume, kCancel)

  JobId id;
  Order order = Order::kPause;
};
REDOUBT_RECORD(SteerJob, id, order)

struct LimitJob {
  JobId id;
  std::uint64_t max_bytes_per_second = 0;
};
REDOUBT_RECORD(LimitJob, id, max_bytes_per_second)

// From clusterd. Records the intent for a step of a job, or for a batch of them, each under a new id.
struct BeginMove {
  JobId job;
  std::size_t step = 0;
  std::optional<std::vector<std::size_t>> later_steps;  // The rest of the batch, in rising order.
};
REDOUBT_RECORD(BeginMove, job, step, later_steps)

// From the source, once the target has confirmed the end marker. Changes the owner, if the intent still stands.
struct CommitMove {
  MoveId id{};
  Position position;  // The target's, at the end marker. In `async`, a replica behind it cannot be promoted.
};
REDOUBT_RECORD(CommitMove, id, position)

// From either side of a move that cannot go on, or from a sentinel for an overdue one.
struct AbortMove {
  MoveId id{};
  std::string reason;
  bool fail_job = false;  // Another attempt would end the same way.
};
REDOUBT_RECORD(AbortMove, id, reason, fail_job)

Verdict edit(Draft& draft, const CreateCluster& change);
Verdict edit(Draft& draft, const DeleteCluster& change);
Verdict edit(Draft& draft, const AddShard& change);
Verdict edit(Draft& draft, const StartJob& change);
Verdict edit(Draft& draft, const SteerJob& change);
Verdict edit(Draft& draft, const LimitJob& change);
Verdict edit(Draft& draft, const BeginMove& change);
Verdict edit(Draft& draft, const CommitMove& change);
Verdict edit(Draft& draft, const AbortMove& change);

// Every change above; change.h adds them to Change.
using ClusterChanges = std::variant<CreateCluster, DeleteCluster, AddShard, StartJob, SteerJob, LimitJob, BeginMove,
                                    CommitMove, AbortMove>;

// Part of every epoch change.
void abort_moves_of(Draft& draft, const std::string& group, const std::string& reason);
// The job of a switchover starts and ends with its intent. An empty `error` means success.
Verdict start_switchover_job(Draft& draft, const JobId& id, const std::string& group);
void finish_job(Draft& draft, const JobId& id, const std::string& error);

}  // namespace redoubt::topology
