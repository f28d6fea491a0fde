#include "sentinel/groups/member_index.h"

namespace redoubt::sentinel {

void MemberIndex::add(const Group& group) {
  for (const Node& node : group.nodes) {
    groups_[node.id] = group.name;
    addresses_.insert(node.address);
  }
  ++primaries_[group.primary_node().host()];
}

void MemberIndex::remove(const Group& group) {
  for (const Node& node : group.nodes) {
    groups_.erase(node.id);
    addresses_.extract(node.address);
  }
  const std::string& host = group.primary_node().host();
  if (--primaries_.at(host) > 0) return;
  primaries_.erase(host);
  expected_.erase(host);
}

const std::string* MemberIndex::group_of(const NodeId& node) const {
  const auto found = groups_.find(node);
  return found == groups_.end() ? nullptr : &found->second;
}

std::size_t MemberIndex::host_load(const Group& group, const Node& node) const {
  std::size_t load = 0;
  if (const auto found = primaries_.find(node.host()); found != primaries_.end()) load = found->second;
  if (load > 0 && node.host() == group.primary_node().host()) --load;
  const auto expected = expected_.find(node.host());
  return load + (expected == expected_.end() ? 0 : static_cast<std::size_t>(expected->second.use_count()));
}

std::shared_ptr<const void> MemberIndex::expect_primary(const std::string& host) {
  std::weak_ptr<const void>& known = expected_[host];
  std::shared_ptr<const void> token = known.lock();
  if (!token) known = token = std::make_shared<const bool>();
  return token;
}

}  // namespace redoubt::sentinel
