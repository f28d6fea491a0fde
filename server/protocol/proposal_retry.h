#pragma once

#include <memory>

#include "common/net/event_loop.h"
#include "common/topology/change.h"

namespace redoubt::server {

class Fleet;

// Asks sentinels for a change, again and again, until it is destroyed: only a view tells the outcome.
class ProposalRetry {
 public:
  ProposalRetry(net::EventLoop& loop, Fleet& fleet, topology::Change change);

 private:
  void ask();

  Fleet& fleet_;
  topology::Change change_;
  std::shared_ptr<net::Timer> retry_;
};

}  // namespace redoubt::server
