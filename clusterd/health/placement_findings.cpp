#include "clusterd/health/placement_findings.h"

#include <algorithm>
#include <map>

#include "clusterd/health/data_findings.h"
#include "clusterd/monitoring/wording.h"
#include "clusterd/placement/mending.h"

namespace redoubt::clusterd {
namespace {

using placement::Outlook;

Finding finding_of_lack(const Outlook::Lack& lack) {
  const std::size_t count = lack.sentences.size();
  const std::string detail =
      lack.sentences.front() + (count > 1 ? fmt::format(" A dry run lists {} more.", count - 1) : "");
  if (!lack.host.empty()) {
    return {"drain_unfinished", topology::Severity::kWarning,
            fmt::format("Host {} is drained, but lacks a place for {}.", lack.host, counted(count, "member")), detail,
            "Add a host, or start more nodes with --sentinels. The drain then goes on by itself."};
  }
  return {
      "repair_lacks_spare", topology::Severity::kWarning,
      fmt::format("Repair lacks a spare for {} that {} down.", counted(count, "member"), count == 1 ? "is" : "are"),
      detail,
      "Bring back what is down, or add a host: repair then goes on by itself. `redoubt repair` also takes a spare in "
      "a zone that the group already uses."};
}

// The other findings about the group know only its members, so their advice could lose these copies.
void name_rescuers(const std::string& group, std::vector<placement::SpareReport>& spares,
                   std::vector<Finding>& findings) {
  std::ranges::sort(spares, std::greater<>(), [](const placement::SpareReport& spare) {
    return std::tie(spare.seen->status.position, spare.party.id);
  });
  std::vector<std::string> addresses;
  for (const placement::SpareReport& spare : spares) addresses.push_back(net::to_string(spare.party.address));
  for (Finding& other : findings) {
    if (other.group != group || other.severity != topology::Severity::kCritical) continue;
    other.action = fmt::format("Force nothing before you have looked at the copy of the group's data on {}. {}",
                               listed(addresses), other.action);
  }
  findings.push_back(
      {.code = "spare_holds_group",
       .severity = topology::Severity::kCritical,
       .summary = fmt::format("Group {} is down, and its data is on {}: {}.", group, counted(addresses.size(), "spare"),
                              listed(addresses)),
       .detail = fmt::format("Of those copies, the one on {} is the furthest ahead. It lacks whatever was written "
                             "after that node left the group.",
                             addresses.front()),
       .action = fmt::format("If no member can come back with the data, copy that node's directory. Then run `redoubt "
                             "node add {0} {1} --force` and `redoubt group promote {0} --to {1}`.",
                             group, addresses.front()),
       .group = group});
}

void check_spares(const FleetState& state, std::vector<Finding>& findings) {
  std::map<std::string, std::vector<placement::SpareReport>> rescuers;
  for (const placement::SpareReport& spare : placement::report_spares(state)) {
    const control::NodeStatus& status = spare.seen->status;
    check_set_aside(net::to_string(spare.party.address), status.node, status.set_aside, "", findings);
    if (spare.rescues != nullptr) rescuers[spare.rescues->name].push_back(spare);
  }
  for (auto& [group, spares] : rescuers) name_rescuers(group, spares, findings);
}

}  // namespace

void check_placement(const FleetState& state, std::vector<Finding>& findings) {
  check_spares(state, findings);
  if (state.outlook == nullptr || state.stale_reason) return;
  const Outlook& outlook = *state.outlook;
  if (outlook.wide_outage) {
    findings.push_back(
        {"repair_stopped", topology::Severity::kWarning,
         "Repair has stopped to ask, since a large part of the fleet seems down.",
         *outlook.wide_outage + " The fault may be the network's, and copies would add to the load on the rest.",
         "If they are gone for good, run `redoubt repair`. Otherwise bring them back."});
  }
  for (const Outlook::Lack& lack : outlook.lacks) findings.push_back(finding_of_lack(lack));
  if (outlook.switchovers > 0) {
    findings.push_back(
        {"primaries_uneven", topology::Severity::kWarning,
         "The primaries are not spread as evenly as they could be, or not in their preferred zones.",
         fmt::format("{} A balance would make {}.", outlook.uneven, counted(outlook.switchovers, "switchover")),
         "Run `redoubt balance`."});
  }
  if (outlook.hoards.empty()) return;
  std::vector<std::string> addresses;
  for (const Outlook::Hoard& hoard : outlook.hoards) addresses.push_back(hoard.address);
  findings.push_back({"spare_holds_data", topology::Severity::kInfo,
                      fmt::format("Data that is never discarded unasked keeps {} from being placed: {}.",
                                  counted(addresses.size(), "spare"), listed(addresses)),
                      fmt::format("{}: {}", addresses.front(), outlook.hoards.front().reason),
                      "Copy the node's directory if you may need the data, then run `redoubt spare discard ADDRESS`."});
}

}  // namespace redoubt::clusterd
