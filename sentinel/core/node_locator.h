// Follows a member to another address. It is moved once this sentinel has reached it there, and a quorum misses it at
// the address on record.
// A run that was seen while another run of the same id still answered is on a copy of the directory, and is never
// followed, even after the other has gone.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {

class NodeLocator {
 public:
  NodeLocator(GroupServices& services, const std::map<std::string, GroupWatch>& groups);

  // That run of a member is said to be at this address. Refused for a copy.
  Verdict sight(const Member& member, const net::Address& address);
  // It no longer says so, perhaps because another sentinel has found it to be a copy.
  void withdraw(const Member& member, const net::Address& address);
  // A spare that its group has on record as in sync lost its place to an empty node. While that group is down, it is
  // given a place back.
  void readmit(const control::Announce& spare);

 private:
  struct Sighting {
    Sighting(NodeLocator& owner, Member seen, net::Address at);
    Member member;
    net::Address address;
    Channel channel;
    bool answers = false;  // On that channel.
    Instant wanted_at;     // When it was last reported, or answered.
    Instant dial_at;
    net::Address recorded;  // Where the member was on record when that address was last asked.
    Instant not_before;
    std::optional<Instant> due_since;
    std::optional<Refusal> refusal;
  };

  void receive(Sighting& sighting, const Arrival& arrival);
  void review();
  bool follow(Sighting& sighting);  // False once there is nothing more to do.
  void propose(Sighting& sighting, const GroupWatch& watch);
  void locate(const Group& group, const Node& node, const net::Address& address);
  const GroupWatch* watch_of(const NodeId& node) const;

  GroupServices& services_;
  Io& io_;
  const std::map<std::string, GroupWatch>& groups_;
  std::map<std::tuple<NodeId, RunId, net::Address>, Sighting> sightings_;
  std::set<NodeId> proposing_;
  Alarm review_{io_, [this] { review(); }};
};

}  // namespace redoubt::sentinel
