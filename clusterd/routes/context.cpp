#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

const topology::Node* find_node(const topology::Group& group, const std::string& id_or_address) {
  const Result<net::Address> address = net::parse_address(id_or_address);
  return address ? group.find(*address) : group.find(topology::NodeId{id_or_address});
}

Result<const topology::Group*, Problem> Context::group(const std::string& name) const {
  const topology::Group* found = fleet.topology().groups.find(name);
  if (found == nullptr) return not_found(fmt::format("There is no group named '{}'.", name));
  return found;
}

Result<NodePlace, Problem> Context::node(const std::string& id_or_address) const {
  for (const topology::Group& each : fleet.topology().groups) {
    if (const topology::Node* found = find_node(each, id_or_address)) return NodePlace{&each, found};
  }
  return not_found(fmt::format("No group has a node {}.", id_or_address));
}

Outcome Context::change(const CallPtr& call, topology::Change change, const std::vector<std::string>& effects,
                        std::function<void()> then) const {
  if (call->dry_run()) {
    TRY(fleet.preview(change));
    call->reply_effects(effects);
  } else {
    fleet.propose(call, std::move(change), std::move(then));
  }
  return {};
}

}  // namespace redoubt::clusterd
