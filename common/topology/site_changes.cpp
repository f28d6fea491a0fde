#include "common/topology/site_changes.h"

#include <algorithm>

#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

Verdict check_address_is_free(const Topology& topology, const net::Address& address, const NodeId& claimant) {
  for (const Group& group : topology.groups) {
    for (const Node& other : group.nodes) {
      if (other.address != address || other.id == claimant) continue;
      return conflict("{} is the address of another node, in group '{}'", to_string(address), group.name);
    }
  }
  return {};
}

Alterations address_change(const net::Address& from, const net::Address& to) {
  return {{"address", to_string(from), to_string(to)}};
}

}  // namespace

Verdict edit(Draft& draft, const LocateNode& change) {
  TRY(draft.check_upgraded());
  Group* group = TRY(draft.edit_group(change.group));
  Node* node = group->find(change.was.node);
  if (node == nullptr || node->run != change.was.run) return stale("another run of that node has been recorded since");
  node->site = change.site;
  if (node->address == change.address) return {};
  TRY(check_address_is_free(draft, change.address, node->id));
  const net::Address before = std::exchange(node->address, change.address);
  draft.record(
      {.kind = "node_moved",
       .message = fmt::format("The node that was at {} is now at {}.", to_string(before), to_string(change.address)),
       .group = group->name,
       .cluster = group->cluster,
       .node = node->id,
       .epoch = group->epoch,
       .changes = address_change(before, change.address)});
  return {};
}

Verdict edit(Draft& draft, const LocateVoter& change) {
  TRY(draft.check_upgraded());
  const auto voter = std::ranges::find(draft.voters, change.id, &Voter::id);
  if (voter == draft.voters.end()) return not_found("there is no sentinel {}", change.id.text);
  voter->site = change.site;
  if (voter->address == change.address) return {};
  if (std::ranges::count(draft.voters, change.address, &Voter::address) > 0) {
    return conflict("{} is the address of another sentinel", to_string(change.address));
  }
  const net::Address before = std::exchange(voter->address, change.address);
  draft.record({.kind = "sentinel_moved",
                .message = fmt::format("The sentinel that was at {} is now at {}.", to_string(before),
                                       to_string(change.address)),
                .changes = address_change(before, change.address)});
  return {};
}

Verdict edit(Draft& draft, const MarkHost& change) {
  TRY(draft.check_upgraded());
  const HostMark before = draft.mark_of(change.host);
  HostMark after = before;
  after.drained = change.drained.value_or(after.drained);
  after.maintenance = change.maintenance.value_or(after.maintenance);
  if (after == before) return {};
  std::vector<HostMark> marks = draft.host_marks.value_or(std::vector<HostMark>());
  std::erase(marks, before);
  if (after != HostMark{.name = change.host}) marks.push_back(after);
  draft.host_marks = marks.empty() ? std::nullopt : std::optional(std::move(marks));
  Alterations changes;
  note_change(changes, "drained", fmt::to_string(before.drained), fmt::to_string(after.drained));
  note_change(changes, "maintenance", fmt::to_string(before.maintenance), fmt::to_string(after.maintenance));
  const std::string message = fmt::format("The marks of host {} were changed: {}.", change.host, describe(changes));
  draft.record({.kind = "host_configured", .message = message, .changes = std::move(changes)});
  return {};
}

}  // namespace redoubt::topology
