// Asks the sentinels for a change, again and again, until it is destroyed. Only a view tells the outcome, so the change
// must be harmless to repeat.
#pragma once

#include <memory>

#include "common/net/scheduler.h"
#include "common/topology/change.h"

namespace redoubt::server {

class Heartbeat;

struct ProposalPace {
  Millis patience{1000};  // How long one sentinel gets before the next is preferred.
  Millis pause_after_answer{20};
  Millis pause_after_no_answer{20};
};

class ProposalRetry {
 public:
  ProposalRetry(net::Scheduler& scheduler, Heartbeat& heartbeat, topology::Change change, ProposalPace pace = {});

 private:
  void ask();

  Heartbeat& heartbeat_;
  topology::Change change_;
  ProposalPace pace_;
  std::shared_ptr<net::Timer> retry_;
};

}  // namespace redoubt::server
