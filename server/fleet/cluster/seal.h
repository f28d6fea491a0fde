// Keeps an empty group empty while it joins a cluster, which would drop the keys of slots that the group does not get.
// The change that makes it join is conditional on one version of the topology. So a view of any later version shows
// either the cluster or that the change can no longer be made, and nothing but such a view lets writes run again.
#pragma once

#include <memory>

#include "common/topology/node_view.h"
#include "server/engine/gate.h"
#include "server/fleet/membership/proposal_retry.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class Membership;

class Seal final : private Gate {
 public:
  Seal(net::Scheduler& scheduler, const Databases& databases, Dispatcher& dispatcher, Membership& membership);

  // Holds writes until the topology is past `version`, in which this node must be the primary of `epoch`.
  Status apply(topology::Epoch epoch, topology::Version version);

 private:
  Verdict admit(const Request& request) override;
  void on_view(const topology::NodeView& view);
  void outdate();

  const Databases& databases_;
  Dispatcher& dispatcher_;
  Membership& membership_;
  topology::Version version_{};
  net::Timer patience_;
  std::unique_ptr<ProposalRetry> proposal_;
};

}  // namespace redoubt::server
