// For how long members have been down, and groups calm, as far as this daemon has seen. It is told the time.
// Each span starts no earlier than the daemon did, so a restart can delay a repair and never hasten one.
#pragma once

#include <map>
#include <string>

#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd::placement {

// Enough sentinels agree that it does not answer.
bool is_lost(const FleetState& state, const topology::Group& group, const topology::Node& node);

class Timeline {
 public:
  void note(const FleetState& state, Instant now);

  Millis down_for(const std::string& id) const;     // Of a node or a voter. 0 if it is up.
  Millis standby_for(const std::string& id) const;  // For how long that sentinel has answered without a vote.
  // Since the group last changed or was unwell. 0 if it is.
  Millis healthy_for(const std::string& group) const;
  // Since a node or a voter last went down or came back.
  Millis calm_for() const { return since(last_upset_); }

 private:
  struct Health {
    topology::Version changed{};
    Instant since;
  };
  using Starts = std::map<std::string, Instant>;

  Millis since(Instant start) const { return std::chrono::floor<Millis>(now_ - start); }
  Millis span_in(const Starts& starts, const std::string& id) const;

  Instant now_{};
  Instant last_upset_{};
  bool has_begun_ = false;
  Starts down_;
  Starts standbys_;
  std::map<std::string, Health> healthy_;
};

}  // namespace redoubt::clusterd::placement
