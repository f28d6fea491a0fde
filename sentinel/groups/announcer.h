// Turns what changes in a group into Sentinel's events, with their channel names and payloads, and into script runs.
#pragma once

#include <map>
#include <set>

#include "sentinel/nodes/node_watch.h"

namespace redoubt::sentinel {

class GroupWatch;

class Announcer {
 public:
  explicit Announcer(const GroupWatch& owner);

  void compare(const Group& before, const net::Address& primary_was_at);
  void switch_from(const net::Address& old_primary);
  void observe(const NodeWatch& watch);
  void attempt(const Node& candidate);  // This sentinel is proposing a failover.

  void primary_event(std::string_view channel, std::string_view suffix = "") const;
  void node_event(std::string_view channel, const Node& node, std::string_view suffix = "") const;
  void sentinel_event(std::string_view channel, const Voter& voter) const;
  bool primary_serves() const;

 private:
  void publish(std::string_view channel, std::string payload) const;
  std::string primary_text() const;
  void announce_switch();
  void compare_role(const NodeWatch& watch);
  void compare_settings(const GroupSettings& before) const;

  const GroupWatch& owner_;
  Io& io_;
  // Clients move on +switch-master, so it waits a moment for the new primary to take up its role.
  Alarm switch_;
  std::optional<net::Address> old_primary_;
  std::optional<Epoch> attempted_;
  std::set<NodeId> down_;
  std::map<NodeId, bool> reported_primary_;
  std::set<NodeId> reconfiguring_;
};

}  // namespace redoubt::sentinel
