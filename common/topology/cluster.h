// Clusters, the slot moves under way in them, and jobs: their part of the topology document.
// - Each slot of a cluster has exactly one owner.
// - Moves that begin in one change are a batch. A group is the source of moves of at most one batch, and likewise
//   the target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/slot_set.h"
#include "common/base/time.h"
#include "common/topology/backup.h"
#include "common/topology/ids.h"
#include "common/topology/node_settings.h"
#include "common/topology/placement_step.h"

namespace redoubt::topology {

using MoveId = IntentId;

struct Shard {
  std::string group;
  SlotSet slots;
  UnknownFields unknown;

  bool operator==(const Shard&) const = default;
};
REDOUBT_RECORD(Shard, group, slots, unknown)

struct Cluster {
  std::string name;
  std::uint64_t epoch = 1;  // Raised whenever a slot changes owner.
  bool spread = false;      // More than one group owns slots, or once did.
  std::vector<Shard> shards;
  NodeSettings node_settings;
  Version created{};  // 0 for a cluster from a topology in format 1.
  UnknownFields unknown;

  const Shard* find_shard(std::string_view group) const;
  const std::string& key() const { return name; }
  bool operator==(const Cluster&) const = default;
};
REDOUBT_RECORD(Cluster, name, epoch, spread, shards, node_settings, created, unknown)

struct MoveIntent {
  MoveId id{};
  JobId job{};
  std::string cluster;
  SlotSet slots;
  std::string source;
  std::string target;
  bool paused = false;
  std::uint64_t max_bytes_per_second = 0;  // 0 is no limit.
  std::optional<MoveId> batch;             // The id of its batch's first move, unless it began alone.
  UnknownFields unknown;

  MoveId batch_id() const { return batch.value_or(id); }
  bool operator==(const MoveIntent&) const = default;
};
REDOUBT_RECORD(MoveIntent, id, job, cluster, slots, source, target, paused, max_bytes_per_second, batch, unknown)

// What a source's heartbeats say of its move. It is never stored.
struct MoveReport {
  MoveId id{};
  std::uint64_t bytes_moved = 0;  // Of the copy, and of all that was sent after it.
  bool holding = false;

  bool operator==(const MoveReport&) const = default;
};
REDOUBT_RECORD(MoveReport, id, bytes_moved, holding)

enum class JobKind : std::uint8_t {
  kMigration,
  kDrain,
  kRebalance,
  kSwitchover,
  kBackup,
  kRestore,
  kRepair,
  kHostDrain,
  kBalance
};
BOOST_DESCRIBE_ENUM(JobKind, kMigration, kDrain, kRebalance, kSwitchover, kBackup, kRestore, kRepair, kHostDrain,
                    kBalance)
enum class JobState : std::uint8_t { kPending, kRunning, kPaused, kSucceeded, kFailed, kCancelled };
BOOST_DESCRIBE_ENUM(JobState, kPending, kRunning, kPaused, kSucceeded, kFailed, kCancelled)

constexpr std::size_t kFinishedJobsKept = 64;
constexpr std::uint32_t kMaxFailedAttempts = 10;
constexpr std::uint32_t kDefaultParallelMoves = 4;
constexpr std::size_t kMaxBatchMoves = 64;

// A job's steps never share a slot.
struct JobStep {
  SlotSet slots;
  std::string source;
  std::string target;
  std::uint64_t keys = 0;  // This and `bytes` are the planner's estimates.
  std::uint64_t bytes = 0;
  bool done = false;
  UnknownFields unknown;

  bool operator==(const JobStep&) const = default;
};
REDOUBT_RECORD(JobStep, slots, source, target, keys, bytes, done, unknown)

struct Job {
  JobId id{};
  JobKind kind = JobKind::kMigration;
  JobState state = JobState::kPending;
  std::string cluster;  // The one whose slots move, or that is backed up or restored into.
  std::string group;    // The one that is drained, switched over, backed up or restored into.
  std::vector<JobStep> steps;
  std::uint64_t max_bytes_per_second = 0;                    // Shared by its moves; 0 is no limit.
  std::uint32_t max_parallel_moves = kDefaultParallelMoves;  // A batch counts as one.
  std::uint32_t failed_attempts = 0;                         // Batches aborted since a move last succeeded.
  std::string error;                                         // Why the last attempt, or the job, failed.
  UnixMillis created_at{};
  UnixMillis finished_at{};
  std::optional<std::uint64_t> batch_bytes;             // What one batch may carry. Without it, each move begins alone.
  std::optional<std::string> actor;                     // Who asked for it.
  std::optional<std::string> host;                      // The one that is drained.
  std::optional<std::vector<PlacementStep>> placement;  // In place of `steps`, if it is_placement().
  std::optional<RestoreOrder> restore;
  std::optional<BackupOutcome> outcome;
  UnknownFields unknown;

  bool is_placement() const { return kind >= JobKind::kRepair; }
  bool is_backup_work() const { return kind == JobKind::kBackup || kind == JobKind::kRestore; }
  bool finished() const { return state >= JobState::kSucceeded; }
  const JobId& key() const { return id; }
  bool operator==(const Job&) const = default;
};
REDOUBT_RECORD(Job, id, kind, state, cluster, group, steps, max_bytes_per_second, max_parallel_moves, failed_attempts,
               error, created_at, finished_at, batch_bytes, actor, host, placement, restore, outcome, unknown)

// The first such move.
const MoveIntent* move_from(const std::vector<MoveIntent>& moves, std::string_view group);
const MoveIntent* move_to(const std::vector<MoveIntent>& moves, std::string_view group);
bool takes_several_moves(const Cluster& cluster, std::string_view group);  // At once, as their target.
std::size_t count_batches(const std::vector<MoveIntent>& moves, const JobId& job);
std::string_view to_string(JobKind kind);
std::string_view to_string(JobState state);

}  // namespace redoubt::topology
