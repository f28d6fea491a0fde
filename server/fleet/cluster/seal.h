// Carries out what SealState decides: it holds writes while an empty group joins a cluster.
#pragma once

#include <memory>

#include "server/engine/gate.h"
#include "server/fleet/membership/proposal_retry.h"
#include "server/protocol/seal_state.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class Membership;

class Seal final : private Gate {
 public:
  Seal(net::Scheduler& scheduler, const Databases& databases, Dispatcher& dispatcher, Membership& membership);

  Status apply(topology::Epoch epoch, topology::Version version);

 private:
  Verdict admit(const Request& request) override;
  void on_view(const topology::NodeView& view);
  void propose_if_overdue();

  const Databases& databases_;
  Dispatcher& dispatcher_;
  Membership& membership_;
  SealState state_;
  net::Timer patience_;
  std::unique_ptr<ProposalRetry> proposal_;
};

}  // namespace redoubt::server
