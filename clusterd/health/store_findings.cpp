#include "clusterd/health/store_findings.h"

namespace redoubt::clusterd {
namespace {

using topology::Severity;

Finding finding_for(const control::StoreFault& fault) {
  const std::string detail =
      fmt::format("{} can fail over or be changed: {}.",
                  fault.group.empty() ? "No group" : "No group whose nodes know better", fault.reason);
  switch (fault.kind) {
    case control::StoreFault::Kind::kUnwritable:
      return {"store_unwritable", Severity::kCritical, "The store takes no writes, so failover has stopped.", detail,
              "If etcd is full, compact and defragment it, then disarm its alarm. If it refuses the login, correct the "
              "user's password or role in etcd, and the sentinels resume by themselves. They read their own password "
              "only at their start."};
    case control::StoreFault::Kind::kOtherFleet:
      return {"store_taken", Severity::kCritical, "The etcd prefix holds another fleet.", detail,
              "Give each fleet its own etcd-prefix."};
    case control::StoreFault::Kind::kRolledBack:
      break;
  }
  return {"topology_rolled_back",
          Severity::kCritical,
          "The topology has gone back to an older version.",
          detail,
          "Start every node and sentinel that can be started, then run SENTINEL VOTER RECOVER FORCE on one sentinel.",
          fault.group};
}

Finding finding_for_foreign_sentinels(const std::vector<net::Address>& foreign_sentinels) {
  std::string addresses;
  for (const net::Address& address : foreign_sentinels)
    addresses += (addresses.empty() ? "" : ", ") + net::to_string(address);
  return {"fleet_replaced", Severity::kCritical, "These sentinels belong to another fleet.",
          fmt::format("Another fleet answers at {}, as it does once sentinels have lost their directories. Nothing "
                      "watches the groups shown: none can fail over, and clients cannot look them up.",
                      addresses),
          "Restart no node. Start the sentinels on their own directories. If those are lost, save each primary with "
          "redoubt backup --node, restart the cluster daemon so that it follows the new fleet, and restore into "
          "groups of empty nodes."};
}

void check_format(const FleetState& state, std::vector<Finding>& findings) {
  if (state.topology.is_upgraded()) return;
  std::string awaited;
  for (const topology::Voter& voter : state.topology.voters) {
    const control::ObservedSentinel* seen = find_live_sentinel(state, voter);
    if (seen != nullptr && seen->format >= topology::kFormatVersion) continue;
    awaited += fmt::format("{}{}", awaited.empty() ? "" : ", ", net::to_string(voter.address));
  }
  if (awaited.empty()) return;
  findings.push_back({"upgrade_unfinished", Severity::kWarning,
                      fmt::format("The topology stays in format {} until every sentinel is upgraded and running.",
                                  state.topology.format),
                      "Failover works. Changes that need the newer format are refused, and its safeguards are off.",
                      fmt::format("Upgrade, start or remove {}.", awaited)});
}

void check_copies(const FleetState& state, std::vector<Finding>& findings) {
  for (const auto& [id, seen] : state.observations.nodes) {
    if (!seen.reachable || !seen.status || seen.status->node == id) continue;
    const topology::Group* group = state.topology.groups.find(seen.group);
    const topology::Group* home = state.topology.group_of(seen.status->node);
    if (group == nullptr || group->find(id) == nullptr || home == nullptr) continue;
    const std::string address = net::to_string(group->find(id)->address);
    findings.push_back({"directory_copied", Severity::kWarning,
                        fmt::format("{} runs on the directory of {}, or on a copy of it.", address,
                                    net::to_string(home->find(seen.status->node)->address)),
                        "It has that node's id, so it gets no role.",
                        fmt::format("Start {} on its own directory, or on an empty one.", address), group->name, id});
  }
}

}  // namespace

bool check_store(const FleetState& state, std::vector<Finding>& findings) {
  if (state.stale_reason && !state.observations.foreign_sentinels.empty()) {
    findings.push_back(finding_for_foreign_sentinels(state.observations.foreign_sentinels));
    return true;
  }
  const std::optional<control::StoreFault>& fault = state.observations.fault;
  if (fault) findings.push_back(finding_for(*fault));
  if (state.stale_reason) return fault && fault->group.empty();
  check_format(state, findings);
  check_copies(state, findings);
  return false;
}

}  // namespace redoubt::clusterd
