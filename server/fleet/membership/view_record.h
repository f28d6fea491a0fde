// The newest view that the node has applied, kept in its directory. With it the node refuses an older topology after a
// restart too, and tells a forced recovery what the sentinels have lost. Nothing waits for the file to be written.
#pragma once

#include <memory>
#include <optional>

#include "common/control/messages.h"
#include "common/net/background_file.h"
#include "server/engine/server.h"
#include "server/protocol/proposal_retry.h"

namespace redoubt::server {

class ViewRecord final : public Module {
 public:
  explicit ViewRecord(Server& server);
  void start() override;

  // This is what keeps a node from dropping slots without a newer handoff than the one that gave them to it.
  bool refuses(const topology::NodeView& view);
  const std::optional<topology::ViewMark>& mark() const { return mark_; }
  const control::Message* update() const { return update_.get(); }  // A ViewUpdate, or null.

 private:
  const topology::NodeView& view() const { return std::get<control::ViewUpdate>(*update_).view; }
  void load();
  void hold(control::Message update);
  void check_for_fork(const topology::NodeView& applied);
  void record(const topology::NodeView& applied);

  Server& server_;
  std::shared_ptr<const control::Message> update_;
  std::optional<topology::ViewMark> mark_;
  std::optional<net::BackgroundFile> file_;  // From the first view on.
  std::optional<ProposalRetry> fork_report_;
  bool complained_ = false;
};

}  // namespace redoubt::server
