// What the cluster daemon of another fleet needs of this group to switch over to its standby. That daemon has only a
// client's login here, so it reads INFO, and gives orders that this node passes on to its own sentinels.
#pragma once

#include <memory>

#include "common/net/scheduler.h"
#include "common/topology/change.h"
#include "server/fleet/membership/proposal_retry.h"

namespace redoubt::server {

class Call;
class InfoWriter;
class Membership;
struct Registry;

class StandbyOrders {
 public:
  StandbyOrders(Registry& registry, net::Scheduler& scheduler, Membership& membership);

  Status take_order(Call& call);

 private:
  Result<topology::Change> read_order(Call& call) const;
  void write_info(InfoWriter& info) const;

  Membership& membership_;
  std::unique_ptr<ProposalRetry> proposal_;
  net::Timer patience_;
};

}  // namespace redoubt::server
