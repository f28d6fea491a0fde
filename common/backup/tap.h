// A tap is a link on which a primary gives the cluster daemon a snapshot, or its stream, in records:
//
//   daemon:  kRequest
//   node:    kOpening, then for a snapshot kBytes and one kKept, and for the stream any records without end
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/slot_set.h"
#include "common/base/time.h"
#include "common/topology/ids.h"

namespace redoubt::backup {

constexpr std::string_view kTapPurpose = "backup";
constexpr std::string_view kRestorePurpose = "restore";  // RESP, as from a client with every permission.

// For `redoubt-server --replay DATABASES`, which reads requests, this word as a request, an RDB file, the same requests
// again and this word again. It writes two RDB files, which together hold the data after those requests.
constexpr std::string_view kReplayFlag = "--replay";
constexpr std::string_view kReplayEnd = "END";
// If the requests change the users, the first file begins with one such field for each: its name, a space and its
// rules.
constexpr std::string_view kReplayUserField = "redoubt-user";

// Which slots a group's data speaks for. Its other keys belong to a move.
struct Claims {
  topology::GroupId group;
  std::string cluster;          // Empty outside one.
  topology::Version handoff{};  // Of two groups that own a slot, the one with the higher has heard more.
  SlotSet owned;
  SlotSet arrived;  // Whole here, while their owner holds all writes to them.

  bool operator==(const Claims&) const = default;
};
REDOUBT_RECORD(Claims, group, cluster, handoff, owned, arrived)

struct StreamPlace {
  std::string stream;  // A replication id.
  topology::ReplOffset offset{};

  bool operator==(const StreamPlace&) const = default;
};
REDOUBT_RECORD(StreamPlace, stream, offset)

struct TapRequest {
  topology::GroupId group;
  topology::Version version{};  // The node answers once its view is at least this new.
  bool snapshot = false;
  std::optional<StreamPlace> resume;
};
REDOUBT_RECORD(TapRequest, group, version, snapshot, resume)

struct TapOpening {
  StreamPlace place;
  std::optional<StreamPlace> branch;  // Up to here an earlier primary's stream is the same.
  // The stream goes on from what was asked for. Its offset is lower if the group did not keep the rest.
  bool resumes = false;
  UnixMillis at;  // This and the rest are of now.
  Claims claims;
  std::uint64_t keys = 0;
  std::uint32_t databases = 0;
};
REDOUBT_RECORD(TapOpening, place, branch, resumes, at, claims, keys, databases)

// As JSON, for the three kinds of payload above.
template <typename Payload>
std::string encode(const Payload& payload);
template <typename Payload>
Result<Payload> decode(std::string_view text);

}  // namespace redoubt::backup
