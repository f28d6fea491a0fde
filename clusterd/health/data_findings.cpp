#include "clusterd/health/data_findings.h"

#include <filesystem>

namespace redoubt::clusterd {

using topology::Severity;

namespace {

void check_losses(const topology::Group& group, const topology::Event* promotion, std::vector<Finding>& findings) {
  Finding finding{.code = "possible_loss",
                  .severity = Severity::kCritical,
                  .summary = fmt::format("Group {} may have lost acknowledged writes.", group.name),
                  .action = fmt::format("Restore what is missing from a backup, or from data that a node has set "
                                        "aside. Then run `redoubt group acknowledge {}`.",
                                        group.name),
                  .group = group.name};
  for (const topology::Loss& loss : group.losses) {
    if (loss.acknowledged) continue;
    finding.detail += fmt::format("{}May be lost as epoch {} began: {}.", finding.detail.empty() ? "" : " ",
                                  number(loss.epoch), loss.what);
    if (promotion != nullptr && promotion->epoch == loss.epoch) finding.failover = promotion->id;
  }
  if (!finding.detail.empty()) findings.push_back(std::move(finding));
}

void check_node(const topology::Group& group, const NodeReport& node, std::vector<Finding>& findings) {
  const std::string address = net::to_string(node.node.address);
  if (node.reachable && node.status->node != node.node.id && node.status->fleet.empty() && node.status->holds_data) {
    findings.push_back(
        {.code = "stranger_at_address",
         .summary = fmt::format("The node at {} is not the member of group {} that was there.", address, group.name),
         .detail = "It has another id, and holds data that is not known to be the group's, so it is left alone.",
         .action = "Start it on the member's own directory or on an empty one. Keep the present one, in case its data "
                   "is needed.",
         .group = group.name,
         .node = node.node.id});
  }
  check_set_aside(address, node.node.id, node.status->set_aside, group.name, findings);
  if (node.status->fault.empty() || node.state == NodeState::kDown) return;
  if (group.source && node.is_primary) return;  // The fault is its source's: see check_source().
  findings.push_back({.code = "node_cannot_copy",
                      .summary = fmt::format("{} cannot hold a copy of group {}.", address, group.name),
                      .detail = fmt::format("It stays out, and keeps trying. The cause: {}.", node.status->fault),
                      .action = "If this lasts, remove the cause on that node: compare its settings and its release "
                                "with the primary's, and check its disk.",
                      .group = group.name,
                      .node = node.node.id});
}

}  // namespace

void check_set_aside(const std::string& address, const topology::NodeId& node, const std::vector<std::string>& paths,
                     const std::string& group, std::vector<Finding>& findings) {
  for (const std::string& path : paths) {
    const std::string name = std::filesystem::path(path).filename();
    findings.push_back(
        {.code = "data_set_aside",
         .summary = group.empty() ? fmt::format("The spare {} has data that it set aside.", address)
                                  : fmt::format("{} has set aside data that group {} may lack.", address, group),
         .detail = fmt::format("It could not keep that data in use, and it may be the last copy. It is in {}.", path),
         .action =
             fmt::format("{} Then run `redoubt node discard {} {}`.",
                         name.ends_with(".rdb")
                             ? "Restore what you need from it into an empty group with `redoubt restore`."
                             : "If the group lacks anything, read these files as the manual's page on recovery says.",
                         address, name),
         .group = group,
         .node = node,
         .file = name});
  }
}

void check_data(const GroupReport& report, const topology::Event* promotion, std::vector<Finding>& findings) {
  check_losses(report.group, promotion, findings);
  for (const NodeReport& node : report.nodes) {
    if (node.status != nullptr) check_node(report.group, node, findings);
  }
}

}  // namespace redoubt::clusterd
