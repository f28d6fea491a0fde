// Keeps the users the same throughout a managed group, once a client has changed them on its primary. Until then, and
// on a node outside any group, they are each node's own, as in Redis.
// They travel whole: beside the keys in a snapshot, and in the stream as the argument of a PING, which a stock replica
// ignores. Sending it ACL commands could lock its own clients out.
#pragma once

#include <string>

#include "server/command/call.h"
#include "server/core/server.h"

namespace redoubt::server {

class SharedUsers final : public Module {
 public:
  explicit SharedUsers(Server& server) : server_(server) {}

  bool shares_changes() const;
  void changed_by(Call& call);

  std::string note() const;  // Empty while the users are the node's own.
  // Takes the users from a note. Returns false for any other text.
  bool receive(std::string_view note);

 private:
  bool in_group() const;

  Server& server_;
  bool shared_ = false;
};

}  // namespace redoubt::server
