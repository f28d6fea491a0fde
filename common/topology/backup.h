// What the topology says of backups. The backups themselves are described only at their destination.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/time.h"
#include "common/topology/record.h"

namespace redoubt::topology {

// Every group of a cluster holds the cluster's.
struct BackupPolicy {
  static constexpr Millis kShortest{100};
  static constexpr Millis kLongest{std::chrono::years(100)};

  Millis every{std::chrono::days(1)};
  Millis keep{std::chrono::days(7)};
  bool continuous = true;
  UnknownFields unknown;

  bool operator==(const BackupPolicy&) const = default;
};
REDOUBT_RECORD(BackupPolicy, every, keep, continuous, unknown)

// What a restore puts into its job's group or cluster.
struct RestoreOrder {
  std::string archive;  // The id under which the destination keeps the backups.
  std::string from;     // The name of what they were taken from.
  UnixMillis at;
  std::optional<std::string> backup;  // Without it, snapshots and the stream are combined to reach `at`.
  std::optional<std::string> match;   // A pattern of keys. With it, the target may hold data.
  bool replace = false;
  bool users = false;
  UnknownFields unknown;

  bool operator==(const RestoreOrder&) const = default;
};
REDOUBT_RECORD(RestoreOrder, archive, from, at, backup, match, replace, users, unknown)

// Of a backup or a restore that has succeeded.
struct BackupOutcome {
  std::optional<std::string> backup;  // The one that was made.
  std::uint64_t keys = 0;
  std::uint64_t existing = 0;  // Keys that the target had already, and kept.
  std::uint64_t expired = 0;   // Keys that were left out, since their time has passed.
  UnknownFields unknown;

  bool operator==(const BackupOutcome&) const = default;
};
REDOUBT_RECORD(BackupOutcome, backup, keys, existing, expired, unknown)

}  // namespace redoubt::topology
