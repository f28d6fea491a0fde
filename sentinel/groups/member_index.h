// The topology's nodes by id, by address and by host. Keeping it costs in step with what changes.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

class MemberIndex {
 public:
  // A group that has changed is removed as it was, and then added as it is.
  void add(const Group& group);
  void remove(const Group& group);

  const std::string* group_of(const NodeId& node) const;  // Null for a node that is in none.
  bool is_taken(const net::Address& address) const { return addresses_.contains(address); }
  // The primaries of other groups on the node's host, with those that are being promoted.
  std::size_t host_load(const Group& group, const Node& node) const;
  // Counts one more primary there for as long as the result is kept. Otherwise the groups of a lost zone, which all
  // choose at once, would all choose the same host.
  std::shared_ptr<const void> expect_primary(const std::string& host);

 private:
  std::map<NodeId, std::string> groups_;
  std::multiset<net::Address> addresses_;
  std::map<std::string, std::size_t> primaries_;
  std::map<std::string, std::weak_ptr<const void>> expected_;
};

}  // namespace redoubt::sentinel
