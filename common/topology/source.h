// What a group copies from outside its own nodes, and what it remembers of that after the cut-over.
// - A group with a source takes no writes.
// - A fence is recorded before it is raised, so that any cluster daemon can lift it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/net/address.h"
#include "common/topology/group_settings.h"
#include "common/topology/ids.h"
#include "common/topology/node_settings.h"

namespace redoubt::topology {

// For a server outside the fleet. Never shown in a reply or a log.
struct Login {
  std::string user;
  std::string password;
  std::vector<std::string> sealed;  // In place of `password`: it, encrypted under each fleet secret.
  UnknownFields unknown;

  bool operator==(const Login&) const = default;
};
REDOUBT_RECORD(Login, user, password, sealed, unknown)

struct SourceSentinels {
  std::vector<net::Address> addresses;
  std::string name;
  std::optional<Login> login;  // If it is not that of the servers.
  UnknownFields unknown;

  bool operator==(const SourceSentinels&) const = default;
};
REDOUBT_RECORD(SourceSentinels, addresses, name, login, unknown)

// What a cut-over does, or has done, to one part of the source.
struct Fence {
  enum class Kind {
    kServer,    // A stock server refuses writes.
    kSentinel,  // A stock sentinel fails nothing over.
    kGroup,     // A group of Redoubt nodes is held.
  };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, kServer, kSentinel, kGroup)

  Kind kind = Kind::kServer;
  net::Address address;
  NodeSettings replaced;
  GroupId group;
  std::string token;      // Of that group's hold.
  bool missed = false;    // It did not answer at the cut-over, and is fenced whenever it does.
  bool promotes = false;  // Lifting it also makes the server a primary again.
  bool unsaved = false;   // It has been lifted, but may still be in the server's config file.
  UnknownFields unknown;

  bool operator==(const Fence&) const = default;
};
REDOUBT_RECORD(Fence, kind, address, replaced, group, token, missed, promotes, unsaved, unknown)

// The right to take writes is passing between the group and its source.
struct Transfer {
  enum class Stage {
    kCuttingOver,  // To the group.
    kHandingBack,  // To a stock source, as this fleet's cluster daemon arranges.
    kHeld,         // To another fleet's group, as that fleet's cluster daemon arranges.
  };
  BOOST_DESCRIBE_NESTED_ENUM(Stage, kCuttingOver, kHandingBack, kHeld)

  Stage stage = Stage::kCuttingOver;
  std::string token;
  std::uint64_t renewals = 0;  // Shows that the daemon which drives it is alive.
  UnknownFields unknown;

  bool operator==(const Transfer&) const = default;
};
REDOUBT_RECORD(Transfer, stage, token, renewals, unknown)

enum class CopiedUsers { kAll, kMissing, kNone };
BOOST_DESCRIBE_ENUM(CopiedUsers, kAll, kMissing, kNone)

// What the group has taken from its source, as against what its operator gave it.
struct Mirrored {
  std::vector<std::string> users;
  NodeSettings settings;
  UnknownFields unknown;

  bool operator==(const Mirrored&) const = default;
};
REDOUBT_RECORD(Mirrored, users, settings, unknown)

struct OutsideSource {
  net::Address address;  // The server that the group's primary copies now.
  Login login;
  std::optional<SourceSentinels> sentinels;
  bool is_shard = false;            // Of a cluster.
  std::vector<net::Address> peers;  // Others that can say where its primary is.
  GroupId group;                    // If it is a group of Redoubt nodes.
  bool leaves_behind = false;       // Keys of types that Redoubt lacks are passed over.
  std::optional<CopiedUsers> users;
  Version given{};  // The one in which an operator last named it.
  Mirrored mirrored;
  std::optional<Transfer> transfer;
  std::vector<Fence> fences;  // With no transfer under way, these are to be lifted.
  std::string outage;         // Why it is not being followed, as the history last said.
  UnknownFields unknown;

  bool is_in(Transfer::Stage stage) const { return transfer && transfer->stage == stage; }
  // The group has the newer data, so it copies nothing yet.
  bool is_waiting() const { return transfer && transfer->stage != Transfer::Stage::kCuttingOver; }
  bool operator==(const OutsideSource&) const = default;
};
REDOUBT_RECORD(OutsideSource, address, login, sentinels, is_shard, peers, group, leaves_behind, users, given, mirrored,
               transfer, fences, outage, unknown)

struct FormerSource {
  enum class State {
    kSettling,   // It is fenced, and has yet to be told what comes next.
    kFollowing,  // It is a replica of the group.
    kFenced,     // It refuses writes, and its data is as of the cut-over.
    kUnfenced,   // Nothing keeps it from taking writes.
  };
  BOOST_DESCRIBE_NESTED_ENUM(State, kSettling, kFollowing, kFenced, kUnfenced)

  OutsideSource source;
  State state = State::kSettling;
  net::Address follows;            // What it was last told to follow. Kept in kFenced if it was detached from that.
  std::int64_t stream_errors = 0;  // Its count of replicated commands that failed, from before it followed the group.
  std::string run;                 // In which it had that count.
  std::optional<GroupSettings> supervised;  // Those of the stock group whose name this group has taken.
  UnknownFields unknown;

  bool operator==(const FormerSource&) const = default;
};
REDOUBT_RECORD(FormerSource, source, state, follows, stream_errors, run, supervised, unknown)

}  // namespace redoubt::topology
