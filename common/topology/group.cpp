#include "common/topology/group.h"

#include <algorithm>
#include <utility>

#include "common/base/crypto.h"

namespace redoubt::topology {

const Node* Group::find(const NodeId& id) const {
  const auto found = std::ranges::find(nodes, id, &Node::id);
  return found == nodes.end() ? nullptr : &*found;
}

Node* Group::find(const NodeId& id) { return const_cast<Node*>(std::as_const(*this).find(id)); }

const Node* Group::find(const net::Address& address) const {
  for (const Node& node : nodes) {
    if (node.address == address || node.announced == address) return &node;
  }
  return nullptr;
}

const Node& Group::primary_node() const {
  const Node* node = find(primary.node);
  REDOUBT_CHECK(node != nullptr);
  return *node;
}

bool Group::is_in_sync(const Member& member) const { return std::ranges::find(in_sync, member) != in_sync.end(); }

const Member* Group::record_of(const NodeId& node) const {
  const auto found = std::ranges::find(in_sync, node, &Member::node);
  return found == in_sync.end() ? nullptr : &*found;
}

bool Group::has_left_behind(Position position) const {
  return std::ranges::any_of(losses,
                             [&](const Loss& loss) { return position.epoch < loss.epoch && position > loss.kept; });
}

bool Group::has_forked_from(const Group& earlier) const {
  if (lasting_name() != earlier.lasting_name() || created != earlier.created) return false;
  if (epoch == earlier.epoch) return primary.run != earlier.primary.run;
  const auto term = std::ranges::find(terms, earlier.epoch, &Term::epoch);
  return term != terms.end() && (term->primary != earlier.primary.run || term->revision < earlier.revision);
}

std::size_t Group::size() const {
  const auto is_counted = [&](const Node& node) { return !node.replaces || find(*node.replaces) == nullptr; };
  return static_cast<std::size_t>(std::ranges::count_if(nodes, is_counted));
}

std::size_t Group::min_in_sync() const {
  if (settings.min_in_sync > 0) return static_cast<std::size_t>(settings.min_in_sync);
  return size() >= 3 ? 2 : 1;
}

GroupId group_id(const FleetId& fleet, const std::string& name, Version created) {
  return {fleet.text + '/' + name + '/' + std::to_string(number(created))};
}

GroupId group_id(const FleetId& fleet, const Group& group) {
  return group_id(fleet, group.lasting_name(), group.created);
}

Node stock_node(const net::Address& address) {
  return {.id = {sha256_hex(to_string(address)).substr(0, kIdDigits)}, .address = address};
}

}  // namespace redoubt::topology
