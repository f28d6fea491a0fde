#include "clusterd/health/fault_findings.h"

#include <algorithm>
#include <map>

namespace redoubt::clusterd {

using topology::Severity;

namespace {

class FaultCheck {
 public:
  FaultCheck(const GroupReport& report, const topology::Event* promotion, std::vector<Finding>& findings)
      : report_(report), group_(report.group), promotion_(promotion), findings_(findings) {}

  void run() {
    check_links();
    for (const NodeReport& node : report_.nodes) {
      if (node.state != NodeState::kDown) check_disk(node);
      if (node.kept_out != nullptr && !node.has_disk_fault() && node.cannot_reach.empty()) kept_out(node);
    }
  }

 private:
  using Peers = std::vector<topology::NodeId>;

  static std::string name(const NodeReport& node) { return net::to_string(node.node.address); }

  std::string names(const Peers& peers) const {
    std::string text;
    for (const topology::NodeId& peer : peers) {
      if (!text.empty()) text += peer == peers.back() ? " and " : ", ";
      text += name(report_.of(peer));
    }
    return text;
  }

  void add(Finding finding, const NodeReport& node) {
    finding.group = group_.name;
    finding.node = node.node.id;
    if (promotion_ != nullptr && !node.is_primary && promotion_->explanation->old_primary == node.node.address) {
      finding.detail += " It was the primary. " + promotion_->message;
      finding.failover = promotion_->id;
    }
    findings_.push_back(std::move(finding));
  }

  std::string why_the_primary_stays() const {
    if (group_.settings.maintenance) return "The group is in maintenance, so the primary is not replaced.";
    if (group_.source) return "The group still copies an outside source, so the primary is not replaced.";
    if (group_.nodes.size() == 1) return "The group has no replica to take over.";
    // A primary that still reaches its replicas hands its role over.
    const auto occasion = report_.is_cut_off() ? topology::Occasion::kFailover : topology::Occasion::kSwitchover;
    std::string reasons;
    for (const topology::Successor& each : report_.successors(occasion)) {
      if (each.node->id == group_.primary.node) continue;
      const std::optional<topology::Objection> flaw = each.objection ? each.objection : each.handicap;
      if (!flaw) return fmt::format("{} looks fit to take over.", net::to_string(each.node->address));
      reasons +=
          fmt::format("{}{} ({})", reasons.empty() ? "" : ", ", net::to_string(each.node->address), describe(*flaw));
    }
    return fmt::format("No replica is fit to take over: {}.", reasons);
  }

  // Each broken link is named once, under whichever of its ends has lost more links.
  void check_links() {
    std::map<const NodeReport*, Peers> left;
    for (const NodeReport& node : report_.nodes) left[&node] = node.cannot_reach;
    const auto settle = [&](const NodeReport& node) {
      left[&node].clear();
      for (auto& [other, peers] : left) std::erase(peers, node.node.id);
    };
    if (report_.is_cut_off()) {
      cut_off(report_.primary());
      settle(report_.primary());
    }
    const auto blame = [](const auto& entry) { return std::pair(entry.second.size(), !entry.first->is_primary); };
    while (true) {
      const auto& [node, peers] = *std::ranges::max_element(left, {}, blame);
      if (peers.empty()) return;
      link_broken(*node, peers);
      settle(*node);
    }
  }

  void cut_off(const NodeReport& primary) {
    const std::string peers = names(primary.cannot_reach);
    add({"primary_cut_off", Severity::kCritical,
         fmt::format("Group {} takes no writes: its primary {} cannot reach {}.", group_.name, name(primary), peers),
         fmt::format("The sentinels still reach them, and a write must be held by {} nodes. {}", group_.min_in_sync(),
                     why_the_primary_stays()),
         fmt::format("Repair the network or firewall from {} to {}. Until then, a lower min_in_sync accepts writes "
                     "with fewer copies.",
                     name(primary), peers)},
        primary);
  }

  void link_broken(const NodeReport& node, const Peers& peers) {
    std::string effect = "After a failover to either end, the other could not follow it.";
    if (node.is_primary) {
      effect = "The primary's writes do not reach those replicas.";
    } else if (std::ranges::count(peers, group_.primary.node) > 0) {
      effect = fmt::format("The primary's writes do not reach {}.", name(node));
    }
    add({"link_broken", Severity::kWarning,
         fmt::format("{} of group {} cannot reach {}.", name(node), group_.name, names(peers)),
         "The sentinels reach both ends, so the fault is on the way between them. " + effect,
         fmt::format("Repair the network or firewall from {} to {}. The nodes reconnect by themselves.", name(node),
                     names(peers))},
        node);
  }

  void check_disk(const NodeReport& node) {
    if (node.is_live() && node.status->disk_hung) {
      add({"disk_hung", node.is_primary ? Severity::kCritical : Severity::kWarning,
           fmt::format("The disk of {} of group {} does not answer.", name(node), group_.name),
           "Writes wait for it, or under everysec are not being synced. " +
               (node.is_primary ? why_the_primary_stays() : "It is promoted only as a last resort."),
           "Check that host's disk, its kernel log, and what else writes there. The node goes on once the disk does."},
          node);
      return;
    }
    const bool refuses_writes = node.is_live() && node.status->disk_failing;
    if (!refuses_writes && (node.history == nullptr || !node.history->latest->disk_failing)) return;
    Finding finding{"disk_failing", Severity::kCritical,
                    fmt::format("{} of group {} cannot write to its disk.", name(node), group_.name),
                    "Its last snapshot or AOF write failed.", "Read that node's log, and free or repair the disk."};
    if (refuses_writes && node.is_primary) {
      finding.detail += " It refuses writes, and reads go on. " + why_the_primary_stays();
      finding.action += " Writes then resume by themselves.";
    } else if (refuses_writes) {
      finding.detail += " It is promoted only as a last resort.";
    }
    add(std::move(finding), node);
  }

  void kept_out(const NodeReport& node) {
    add({"replica_kept_out", Severity::kWarning,
         fmt::format("{} of group {} is kept out of the in-sync set: {}.", name(node), group_.name,
                     node.kept_out->reason),
         "It is connected, but replies do not wait for it and it cannot be promoted. The primary takes it back once it "
         "has kept up for a while.",
         "Look for packet loss on the way to it, and for a slow disk or a busy or throttled processor on its host."},
        node);
  }

  const GroupReport& report_;
  const topology::Group& group_;
  const topology::Event* promotion_;
  std::vector<Finding>& findings_;
};

}  // namespace

void check_faults(const GroupReport& report, const topology::Event* promotion, std::vector<Finding>& findings) {
  FaultCheck(report, promotion, findings).run();
}

bool is_held_back(const GroupReport& report, const NodeReport& replica) {
  return replica.kept_out != nullptr || replica.has_disk_fault() ||
         std::ranges::count(replica.cannot_reach, report.group.primary.node) > 0;
}

}  // namespace redoubt::clusterd
