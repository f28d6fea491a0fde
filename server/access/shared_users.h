// Keeps the users the same throughout a managed group or cluster. On a node outside any group they are its own.
// - A group starts with its primary's users, and a cluster with those of the group that owns slot 0. Whoever joins
//   gives way. From then on a change on any node reaches them all, through UserExchange.
// - Each node keeps them in a file, so they hold from the first moment after a restart.
// - They also travel beside the keys in a snapshot, and in the stream, so that a primary's change is as durable as a
//   write. There they are the argument of a PING, which a stock replica ignores: ACL commands could lock its clients
//   out.
#pragma once

#include <map>
#include <string>

#include "server/access/user_record.h"
#include "server/command/call.h"
#include "server/core/server.h"

namespace redoubt::server {

class SharedUsers final : public Module {
 public:
  explicit SharedUsers(Server& server) : server_(server) {}

  Status load_file();
  // The node now belongs to `scope`, or with an empty one to nothing. A founder's users become the scope's.
  void belong_to(const std::string& scope, bool founder);
  bool has_joined() const { return !wanted_.empty() && record_.scope == wanted_; }

  bool replicates_changes() const;
  void changed_here();
  void changed_by(Call& call);

  const std::string& note() const { return note_; }  // Empty until the node has been in a group.
  // Takes what a note says about this node's scope. Returns false for any other text.
  bool receive(std::string_view note);

  Signal<> note_changed;

 private:
  bool managed() const;
  std::map<std::string, std::string> present_users() const;
  void apply_record();
  void publish();

  Server& server_;
  UserRecord record_;
  std::string note_;
  std::map<std::string, std::string> applied_;  // The users when they last matched the record.
  std::string wanted_;                          // The scope that the topology gives.
  UserRecord::Stamp wanted_since_{};
  std::string early_note_;  // Of another scope, which the primary may have learnt of before this node.
};

}  // namespace redoubt::server
