// The decisions of a primary that is to stop, and first tries to switch over. No clock, socket or disk.
// It gives up when its time has passed, or as soon as waiting is of no use. Its owner destroys it then, or when the
// node is no longer the primary.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/time.h"
#include "common/topology/change.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

// Why the group's settings rule a hand-over out, if they do.
std::optional<std::string_view> obstacle_to_handover(const topology::Group& group);

class HandoverAttempt {
 public:
  // A replica's link, as the primary sees it.
  struct Replica {
    topology::NodeId node;
    bool online = false;
    Instant last_heard;
    topology::ReplOffset acknowledged{};
  };
  struct Step {
    std::optional<topology::Change> propose;  // Once. Tell on_answer() the outcome.
    std::optional<std::string> give_up;       // The reason.
  };

  explicit HandoverAttempt(Instant now) : began_(now), successor_seen_(now) {}

  // `view` names this node as the primary.
  [[nodiscard]] Step on_tick(const topology::NodeView& view, std::span<const Replica> replicas, Millis timeout,
                             Instant now);
  void on_answer(const std::optional<topology::Refusal>& refusal);

 private:
  Instant began_;
  Instant successor_seen_;  // When a replica that could take over last had a link.
  bool awaits_answer_ = false;
  std::size_t unanswered_ = 0;
  bool refused_ = false;  // The sentinels then choose the successor, since they know more of the replicas.
  std::string obstacle_ = "no replica is in sync and answering";
};

}  // namespace redoubt::server
