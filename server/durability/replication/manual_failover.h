// FAILOVER, between unmanaged nodes: writes pause until a replica has them all, then the two swap roles.
#pragma once

#include <optional>
#include <string_view>

#include "common/net/address.h"
#include "common/net/scheduler.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
class Replication;
struct KeyspaceContext;

class ManualFailover final : private Gate {
 public:
  struct Plan {
    std::optional<net::Address> target;  // By default the first replica to catch up.
    std::optional<Millis> timeout;
    bool force = false;  // At the timeout, go ahead instead of giving up.
  };

  ManualFailover(net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher,
                 Replication& replication);

  Status begin(Plan plan);
  void abort(std::string_view reason);
  bool active() const { return state_ != State::kNone; }
  std::string_view state_name() const;

 private:
  enum class State { kNone, kCatchingUp, kHandingOver };

  Verdict admit(const Request& request) override;
  void step();
  void step_soon();
  void hand_over(const net::Address& target);
  void end();

  net::Scheduler& scheduler_;
  KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  Replication& replication_;
  State state_ = State::kNone;
  Plan plan_;
  bool overdue_ = false;
  net::Timer deadline_;
};

}  // namespace redoubt::server
