// Keeps the users the same throughout a managed group or cluster. On a node outside any group they are its own.
// - A group starts with its primary's users, and a cluster with those of the group that owns slot 0. A node that
//   joins takes those users in place of its own, or stays out if they protect it less. From then on a change on any
//   node reaches them all, through UserExchange.
// - Each node keeps them in a file, so they hold from the first moment after a restart. A second file says what the
//   configuration declared when it was last read or written, and an edit since then is a change like any other.
//   It holds on this node at once, but enters the record only when the node has caught up with its group.
// - They also travel beside the keys in a snapshot, and in the stream, so that a primary's change is as durable as a
//   write. There they are the argument of a PING, which a stock replica ignores: ACL commands could lock its clients
//   out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/signal.h"
#include "server/fleet/users/user_edits.h"
#include "server/fleet/users/user_record.h"

namespace redoubt {
class Disk;
}

namespace redoubt::server {

class Access;
class Call;
class Replication;
class Ticker;
struct KeyspaceContext;
struct NodeFacts;
struct Registry;

class SharedUsers {
 public:
  // Where the topology puts the node.
  struct Place {
    std::string scope;  // Empty outside any group.
    std::string group;  // Tells its group from an earlier one of the same name.
    bool in_cluster = false;
    bool in_founding_group = false;  // A plain group, or the one that owns slot 0.
    bool is_primary = false;
  };

  SharedUsers(Registry& registry, const Clock& clock, Disk& disk, Ticker& ticker, const NodeFacts& facts,
              KeyspaceContext& keyspace, Access& access, const Replication& replication);

  Status load_file();
  void belong_to(Place place);
  // The node is about to be added to a group, so it is in none, even if it was away when it was removed.
  Status become_newcomer();
  // The node has a neighbour's note, or has no neighbours.
  void caught_up();
  bool has_joined() const { return !place_.scope.empty() && record_.scope == place_.scope; }
  // Whether the users in force are those of a cluster that the node is in.
  bool has_clusters_users() const;
  // The node is in a cluster, and could serve its data to clients that the cluster does not know.
  bool awaits_clusters_users() const;
  const std::string& refusal() const { return refusal_; }  // Why it stays out, if it does.

  bool replicates_changes() const;
  // The users as text, which is how they are stored and sent. Empty until the node has been in a group.
  const std::string& note() const { return note_; }
  // Takes what a note says about this node's scope. Returns false for any other text.
  bool receive(std::string_view note);

  Signal<> note_changed;
  Signal<> standing_changed;  // has_joined(), awaits_clusters_users() or refusal() may have changed.

 private:
  void changed_here();
  void changed_by(Call& call);
  void configuration_changed();
  UserRecord::Stamp stamp_now() const;
  control::RulesByUser present_users() const;
  UserRecord with_edits(UserRecord record) const;
  void take_edits();
  void record_changes();
  void note_placement();
  void note_declared();
  void merge(const UserRecord& theirs);
  void join(const UserRecord& theirs);
  void apply_record();
  void publish();
  void save();

  const Clock& clock_;
  Disk& disk_;
  const NodeFacts& facts_;
  KeyspaceContext& keyspace_;
  Access& access_;
  const Replication& replication_;
  UserRecord record_;
  std::string note_;
  control::RulesByUser applied_;  // The users when they last matched the record.
  Place place_;
  UserRecord::Stamp placed_at_{};
  std::string default_when_placed_;
  std::string early_note_;  // Of another scope, which the primary may have learnt of before this node.
  std::string refusal_;

  std::optional<DeclaredUsers> declared_;  // As last read or written.
  UserRecord::Stamp declared_at_{};
  std::optional<std::vector<UserEdit>> edits_;  // Since `declared_`, from the start until they are taken.
  std::string group_;                           // The last Place::group.

  UserRecord::Stamp stored_at_start_{};
  std::string saved_note_;
  std::string saved_declared_;
  bool saving_failed_ = false;
};

}  // namespace redoubt::server
