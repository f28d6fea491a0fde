// Keeps an empty group empty while it joins a cluster, which would drop the keys of slots that the group does not get.
// The change that makes it join is conditional on one version of the topology. So a view of any later version shows
// either the cluster or that the change can no longer be made, and nothing but such a view lets writes run again.
#pragma once

#include <optional>

#include "common/topology/node_view.h"
#include "server/engine/gate.h"
#include "server/protocol/proposal_retry.h"

namespace redoubt::server {

class Server;

class Seal final : public Gate {
 public:
  explicit Seal(Server& server);

  // Holds writes until the topology is past `version`, in which this node must be the primary of `epoch`.
  Status apply(topology::Epoch epoch, topology::Version version);
  void on_view(const topology::NodeView& view);
  Verdict admit(const Request& request) override;

 private:
  void outdate();

  Server& server_;
  topology::Version version_{};
  net::Timer patience_;
  std::optional<ProposalRetry> petition_;
};

}  // namespace redoubt::server
