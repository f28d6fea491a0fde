// A primary with its replicas.
// - `primary.node` is always one of `nodes`. It is the primary only in the run `primary.run`.
// - `in_sync` always holds `primary`; in `async` it holds nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/net/address.h"
#include "common/topology/backup.h"
#include "common/topology/event.h"
#include "common/topology/group_settings.h"
#include "common/topology/ids.h"
#include "common/topology/node_settings.h"
#include "common/topology/site.h"
#include "common/topology/source.h"

namespace redoubt::topology {

constexpr int kDefaultPriority = 100;
constexpr std::size_t kMostNodes = 64;  // In one group.
constexpr std::int64_t kDefaultGroupSize = 3;

struct Node {
  NodeId id;
  RunId run;  // The latest that sentinels have seen. A node in any other run has no role.
  net::Address address;
  std::optional<net::Address> announced;  // Where clients reach it, if not at `address`.
  int priority = kDefaultPriority;        // Lower wins a tie; 0 is never promoted.
  bool maintenance = false;               // Not promoted, and not offered to clients as a replica.
  std::optional<Position> must_reach;     // In `async`, after slots arrived: not promoted while behind this.
  bool out_of_touch = false;              // In `async`: it has long missed the stream, so only an operator promotes it.
  std::optional<Site> site;
  std::optional<NodeId> replaces;  // A member that leaves once this one is in sync.
  UnknownFields unknown;

  const std::string& host() const { return host_of(site, address); }
  std::string_view zone() const { return zone_of(site); }
  const net::Address& client_address() const { return announced ? *announced : address; }
  Member member() const { return {id, run}; }
  bool operator==(const Node&) const = default;
};
REDOUBT_RECORD(Node, id, run, address, announced, priority, maintenance, must_reach, out_of_touch, site, replaces,
               unknown)

// While this stands the primary holds new commands.
struct Switchover {
  IntentId id{};
  Member target;
  Millis timeout{};  // A sentinel that has seen the intent for this long removes it.
  JobId job;
  std::optional<std::string> cause;  // If the sentinels began it: see Explanation.
  UnknownFields unknown;

  bool operator==(const Switchover&) const = default;
};
REDOUBT_RECORD(Switchover, id, target, timeout, job, cause, unknown)

// A promotion by force, or after restarts, of a node that may have lacked acknowledged writes.
struct Loss {
  Epoch epoch{};  // The one that it began.
  Position kept;  // The promoted node's. Older data that is past this holds what the group may lack.
  std::string what;
  bool acknowledged = false;
  UnknownFields unknown;

  // A reported fork began no epoch, so it keeps all of the one that it was reported in.
  bool is_open_fork() const { return kept.epoch == epoch && !acknowledged; }
  bool operator==(const Loss&) const = default;
};
REDOUBT_RECORD(Loss, epoch, kept, what, acknowledged, unknown)

// An epoch that has ended.
struct Term {
  Epoch epoch{};
  RunId primary;
  Revision revision{};       // Its last.
  bool handed_over = false;  // By a switchover, before which its primary gave up its leases.
  UnknownFields unknown;

  bool operator==(const Term&) const = default;
};
REDOUBT_RECORD(Term, epoch, primary, revision, handed_over, unknown)

struct Group {
  std::string name;
  Epoch epoch{};
  Member primary;
  std::vector<Node> nodes;
  std::vector<Member> in_sync;
  Revision revision{};
  GroupSettings settings;
  std::optional<Switchover> switchover;
  std::string cluster;  // Empty outside one.
  // The cluster that it was drained from. It keeps redirecting, so that a client with an old map cannot write here.
  std::string former_cluster;
  Version handoff{};  // The one in which its slots last changed: see handoffs.h.
  Version changed{};  // The one in which anything here last did.
  std::optional<OutsideSource> source;
  std::optional<Login> stock;  // Set if the nodes are stock Redis or Valkey servers, which have no control link.
  Version created{};           // 0 for a group from a topology in format 1.
  NodeSettings node_settings;
  std::vector<Loss> losses;  // Oldest first.
  std::vector<Term> terms;   // The latest few.
  // Brief copies of two events, which outlast the outbox: see promotion_of() and blocked_failover_of().
  std::optional<Event> promotion;
  std::optional<Event> blocked;
  std::optional<FormerSource> former_source;
  std::optional<std::string> first_name;  // If it has taken the name of the stock group that it copied.
  std::optional<std::string> ended_hold;  // The token of the last hold that was called off, which cannot begin late.
  std::optional<BackupPolicy> backup;
  UnknownFields unknown;

  const std::string& key() const { return name; }
  const std::string& lasting_name() const { return first_name ? *first_name : name; }
  const Node* find(const NodeId& id) const;
  Node* find(const NodeId& id);
  const Node* find(const net::Address& address) const;  // By either of its addresses.
  const Node& primary_node() const;
  bool is_in_sync(const Member& member) const;
  const Member* record_of(const NodeId& node) const;  // Its entry in `in_sync`, in whatever run.
  // Whether data at this position holds writes that a later promotion left behind.
  bool has_left_behind(Position position) const;
  // Whether this comes from an old copy of the topology that went another way than `earlier`, a state of this group.
  bool has_forked_from(const Group& earlier) const;
  bool is_sync() const { return settings.durability == Durability::kSync; }
  bool is_adaptive() const { return settings.detection == Detection::kAdaptive; }
  // A node and its replacement count as one.
  std::size_t size() const;
  // Recorded holders that a write needs: as set, else 2 in groups of three or more, else 1.
  std::size_t min_in_sync() const;

  bool operator==(const Group&) const = default;
};
REDOUBT_RECORD(Group, name, epoch, primary, nodes, in_sync, revision, settings, switchover, cluster, former_cluster,
               handoff, changed, source, stock, created, node_settings, losses, terms, promotion, blocked,
               former_source, first_name, ended_hold, backup, unknown)

// Never the same for two groups, even of one name.
GroupId group_id(const FleetId& fleet, const std::string& name, Version created);
GroupId group_id(const FleetId& fleet, const Group& group);
// A stock server has no id of its own, so its address stands for one.
Node stock_node(const net::Address& address);

}  // namespace redoubt::topology
