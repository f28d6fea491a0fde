#include "common/topology/site_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

Alterations address_change(const net::Address& from, const net::Address& to) {
  return {{"address", to_string(from), to_string(to)}};
}

// Members may trade addresses. Whoever is on record at one that another has taken is listed at the one that was left,
// until it is found too.
std::string move_message(std::string_view kind, const net::Address& from, const net::Address& to, bool is_displaced) {
  return is_displaced
             ? fmt::format("Another {0} has taken the address {1}, so the {0} that was there is looked for at {2}.",
                           kind, to_string(from), to_string(to))
             : fmt::format("The {} that was at {} is now at {}.", kind, to_string(from), to_string(to));
}

void move_node(Draft& draft, Group& group, const NodeId& id, const net::Address& to, bool is_displaced) {
  const net::Address from = std::exchange(group.find(id)->address, to);
  draft.record({.kind = "node_moved",
                .message = move_message("node", from, to, is_displaced),
                .group = group.name,
                .cluster = group.cluster,
                .node = id,
                .epoch = group.epoch,
                .changes = address_change(from, to)});
}

void move_voter(Draft& draft, Voter& voter, const net::Address& to, bool is_displaced) {
  const net::Address from = std::exchange(voter.address, to);
  draft.record({.kind = "sentinel_moved",
                .message = move_message("sentinel", from, to, is_displaced),
                .changes = address_change(from, to)});
}

Verdict displace_node(Draft& draft, const net::Address& from, const net::Address& to) {
  for (const Group& group : draft.groups) {
    const auto holder = std::ranges::find(group.nodes, from, &Node::address);
    if (holder == group.nodes.end()) continue;
    if (group.stock) return conflict("{} is the address of a stock server, in group '{}'", to_string(from), group.name);
    const NodeId id = holder->id;
    move_node(draft, *TRY(draft.edit_group(std::string(group.name))), id, to, true);
    break;
  }
  return {};
}

}  // namespace

Verdict edit(Draft& draft, const LocateNode& change) {
  TRY(draft.check_upgraded());
  Node* node = TRY(draft.edit_group(change.group))->find(change.was.node);
  if (node == nullptr || node->run != change.was.run) return stale("another run of that node has been recorded since");
  node->site = change.site;
  if (node->address == change.address) return {};
  TRY(displace_node(draft, change.address, net::Address(node->address)));
  move_node(draft, *TRY(draft.edit_group(change.group)), change.was.node, change.address, false);
  return {};
}

Verdict edit(Draft& draft, const LocateVoter& change) {
  TRY(draft.check_upgraded());
  const auto voter = std::ranges::find(draft.voters, change.id, &Voter::id);
  if (voter == draft.voters.end()) return not_found("there is no sentinel {}", change.id.text);
  voter->site = change.site;
  if (voter->address == change.address) return {};
  const auto holder = std::ranges::find(draft.voters, change.address, &Voter::address);
  if (holder != draft.voters.end()) move_voter(draft, *holder, voter->address, true);
  move_voter(draft, *voter, change.address, false);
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
