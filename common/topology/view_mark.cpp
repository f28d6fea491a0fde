#include "common/topology/view_mark.h"

#include "common/topology/handoffs.h"

namespace redoubt::topology {
namespace {

SlotSet slots_in(const NodeView& view) { return slots_of(*view.group, view.cluster ? &*view.cluster : nullptr); }

ViewMark with_group(ViewMark mark, const Group& group, const SlotSet& slots) {
  mark.group = group.name;
  mark.created = group.created;
  mark.epoch = group.epoch;
  mark.revision = group.revision;
  mark.handoff = group.handoff;
  mark.changed = group.changed;
  mark.slots = slots.size();
  return mark;
}

bool goes_back(const ViewMark& seen, const ViewMark& offered, bool same_slots) {
  if (seen.fleet != offered.fleet) return false;
  if (offered.version < seen.version) return true;
  if (seen.changed == Version{} || offered.group.empty()) return false;
  if (offered.group != seen.group) return offered.changed <= seen.version;  // The node can only have joined it since.
  if (offered.created != seen.created) return offered.created < seen.created;
  return offered.epoch < seen.epoch || offered.revision < seen.revision || offered.handoff < seen.handoff ||
         offered.changed < seen.changed || (!same_slots && offered.handoff <= seen.version);
}

}  // namespace

// The first format cannot tell a group from a later one of the same name, so its counters prove nothing.
ViewMark mark_of(const NodeView& view) {
  ViewMark mark{view.fleet, view.version};
  if (view.format == kFirstFormat) return mark;
  mark.changed = view.version;  // For a node that is in no group, that is the change.
  return view.group ? with_group(mark, *view.group, slots_in(view)) : mark;
}

ViewMark mark_of(const Topology& topology, const std::string& group) {
  const ViewMark mark{topology.fleet, topology.version};
  const Group* row = topology.format > kFirstFormat ? topology.groups.find(group) : nullptr;
  return row != nullptr ? with_group(mark, *row, slots_of(*row, cluster_of(topology, *row))) : mark;
}

bool goes_back(const ViewMark& seen, const ViewMark& offered) {
  return goes_back(seen, offered, seen.slots == offered.slots);
}

bool goes_back(const NodeView& seen, const NodeView& offered) {
  return goes_back(mark_of(seen), mark_of(offered), seen.group && offered.group && slots_in(seen) == slots_in(offered));
}

}  // namespace redoubt::topology
