// Holds published messages on their way to other nodes, as replies are held on their way to clients. Otherwise a
// subscriber there could hear of a transaction that a failover then undoes.
// - Messages leave in the order in which they were published, once their batch is released.
// - While too many wait, so do the commands that could add more.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string_view>

#include "common/base/buffer_memory.h"
#include "common/net/scheduler.h"
#include "server/engine/gate.h"
#include "server/engine/output_hold.h"

namespace redoubt::server {

class Call;
class Dispatcher;
struct KeyspaceContext;

class Outbox final : private Gate {
 public:
  Outbox(net::Scheduler& scheduler, const KeyspaceContext& keyspace, Dispatcher& dispatcher, Effects& effects,
         OutputHold& output_hold);

  // Passes the running PUBLISH or SPUBLISH on to the cluster's other nodes, or else to the replicas.
  void pass_on(Call& call, bool to_shard);
  bool empty() const { return held_.empty(); }
  // For a primary that is deposed. Call it before the hold is lifted.
  void drop_unreleased();

  // If set, it carries a PUBLISH to the other nodes, in place of replication.
  std::function<void(std::string_view channel, std::string_view message)> relay;
  bool holds_messages = false;  // The node is the primary of a `sync` group.

 private:
  struct Held {
    Ticket ticket;
    bool to_shard;
    buffer::String channel;
    buffer::String message;

    std::size_t bytes() const { return sizeof(Held) + channel.size() + message.size(); }
  };

  Verdict admit(const Request& request) override;
  void send_released();
  void count(std::size_t bytes);

  const KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  Effects& effects_;
  OutputHold& output_hold_;
  net::DeferredTask sender_;
  std::deque<Held, buffer::Allocator<Held>> held_;
  std::size_t bytes_ = 0;
};

}  // namespace redoubt::server
