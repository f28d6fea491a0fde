#include "common/topology/node_proposals.h"

#include <algorithm>

namespace redoubt::topology {
namespace {

class NodeProposals {
 public:
  NodeProposals(const Topology& topology, const NodeId& node) : topology_(topology), node_(node) {}

  Verdict operator()(const AddInSync& change) const { return check_member(change.group); }
  Verdict operator()(const DropInSync& change) const { return check_member(change.group); }
  Verdict operator()(const BeginSwitchover& change) const { return check_member(change.group); }
  Verdict operator()(const CompleteSwitchover& change) const { return check_member(change.group); }
  Verdict operator()(const AbortSwitchover& change) const { return check_member(change.group); }
  Verdict operator()(const BeginHold& change) const { return check_member(change.group); }
  Verdict operator()(const EndHold& change) const { return check_member(change.group); }
  Verdict operator()(const ReportFlush& change) const { return check_member(change.group); }
  Verdict operator()(const ReportFork& change) const {
    if (change.node != node_) return invalid("node", "a node may report only its own data");
    return check_member(change.group);
  }
  Verdict operator()(const CommitMove& change) const { return check_member(TRY(find_move(change.id))->source); }
  Verdict operator()(const AbortMove& change) const {
    const MoveIntent* move = TRY(find_move(change.id));
    return check_member(move->source) ? Verdict() : check_member(move->target);
  }

  template <typename Other>
  Verdict operator()(const Other&) const {
    return invalid("change", "a node may not ask for that");
  }

 private:
  Verdict check_member(const std::string& name) const {
    const Group* group = topology_.groups.find(name);
    if (group != nullptr && group->find(node_) != nullptr) return {};
    return invalid("group", "a node may ask for changes only to its own group");
  }

  Result<const MoveIntent*, Refusal> find_move(MoveId id) const {
    const auto move = std::ranges::find(topology_.moves, id, &MoveIntent::id);
    if (move != topology_.moves.end()) return &*move;
    // The node heard of it from a sentinel that is further ahead. This answer sends it on to another.
    if (id > topology_.last_intent) return unavailable("this sentinel has not yet heard of that move");
    return stale("that move no longer stands");
  }

  const Topology& topology_;
  const NodeId& node_;
};

}  // namespace

Verdict check_node_may_propose(const Topology& topology, const NodeId& node, const Change& change) {
  return std::visit(NodeProposals(topology, node), change);
}

}  // namespace redoubt::topology
