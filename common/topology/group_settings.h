// How a group fails over. A new setting is a member of both structs here, and a row in setting_table.cpp.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/topology/record.h"

namespace redoubt::topology {

enum class Durability { kSync, kAsync };
BOOST_DESCRIBE_ENUM(Durability, kSync, kAsync)

// Whether a node may be silent for all of down_after, or only for as long as its links have shown to be usual.
enum class Detection { kFixed, kAdaptive };
BOOST_DESCRIBE_ENUM(Detection, kFixed, kAdaptive)

enum class Reads { kConfirmed, kLeased };
BOOST_DESCRIBE_ENUM(Reads, kConfirmed, kLeased)

struct GroupSettings {
  Durability durability = Durability::kSync;
  int quorum = 0;  // Sentinels that must suspect the primary; 0 means a majority of the voters.
  Millis down_after{1000};
  int min_in_sync = 0;              // 0 means the default: see Group::min_in_sync().
  bool maintenance = false;         // No automatic failover.
  Millis failover_timeout{180000};  // Stock nodes only: how long a replica may take to follow a new primary.
  int parallel_syncs = 1;           // Stock nodes only: how many do so at once.
  Detection detection = Detection::kFixed;
  Reads reads = Reads::kConfirmed;
  Millis replace_after{600'000};  // How long a member may be down before a spare takes its place. 0 is for ever.
  std::string primary_zone;       // Preferred for the primary. Empty for none.
  UnknownFields unknown;

  bool operator==(const GroupSettings&) const = default;
};
REDOUBT_RECORD(GroupSettings, durability, quorum, down_after, min_in_sync, maintenance, failover_timeout,
               parallel_syncs, detection, reads, replace_after, primary_zone, unknown)

// Changes the settings that it gives a value, and those that follow from them: see apply_settings().
struct ConfigureGroup {
  std::string group;
  std::optional<Durability> durability;
  std::optional<int> quorum;
  std::optional<Millis> down_after;
  std::optional<int> min_in_sync;
  std::optional<bool> maintenance;
  std::optional<Millis> failover_timeout;
  std::optional<int> parallel_syncs;
  std::optional<Detection> detection;
  std::optional<Reads> reads;
  std::optional<Millis> replace_after;
  std::optional<std::string> primary_zone;
  std::optional<std::string> auth_user;  // Stock nodes only, as is the next.
  std::optional<std::string> auth_pass;
  std::vector<std::string> sealed_pass;  // With an empty `auth_pass`: see Login.
};
REDOUBT_RECORD(ConfigureGroup, group, durability, quorum, down_after, min_in_sync, maintenance, failover_timeout,
               parallel_syncs, detection, reads, replace_after, primary_zone, auth_user, auth_pass, sealed_pass)

}  // namespace redoubt::topology
