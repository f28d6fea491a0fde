#include "clusterd/health/health.h"
#include "clusterd/health/backup_findings.h"
#include "clusterd/health/certificate_findings.h"
#include "clusterd/health/data_findings.h"

#include <algorithm>
#include <map>

#include "clusterd/health/fault_findings.h"
#include "clusterd/health/outage_findings.h"
#include "clusterd/health/placement_findings.h"
#include "clusterd/health/read_findings.h"
#include "clusterd/health/sentinel_findings.h"
#include "clusterd/health/settings_findings.h"
#include "clusterd/health/source_findings.h"
#include "clusterd/health/spread_findings.h"
#include "clusterd/health/stock_findings.h"
#include "clusterd/health/store_findings.h"
#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd {

namespace {

using topology::Severity;

constexpr std::int64_t kMemoryWarningPercent = 90;
constexpr Millis kRecent = std::chrono::hours(1);

std::string address_of(const NodeReport& report) { return net::to_string(report.node.address); }

void check_sentinels(const FleetState& state, std::vector<Finding>& findings) {
  if (state.stale_reason) {
    findings.push_back({"quorum_lost", Severity::kCritical, "The sentinels have no quorum.",
                        fmt::format("Healthy groups still serve, but none can fail over and nothing can be changed. "
                                    "What is shown is the last known state. The latest attempt found: {}.",
                                    *state.stale_reason),
                        "Start the sentinels that are down, or repair the network between them. If they keep the "
                        "topology in etcd, check that it answers them."});
    return;
  }
  const std::vector<topology::Voter>& voters = state.topology.voters;
  std::string down;
  std::size_t up = 0;
  for (const topology::Voter& voter : voters) {
    if (find_live_sentinel(state, voter) != nullptr) {
      ++up;
    } else {
      down += fmt::format("{}{}", down.empty() ? "" : ", ", net::to_string(voter.address));
    }
  }
  const std::size_t majority = topology::majority_of(voters.size());
  if (up > majority && down.empty()) return;
  findings.push_back(
      {up <= majority ? "quorum_at_risk" : "sentinel_down", Severity::kWarning,
       up <= majority ? "The loss of one more sentinel would stop failovers."
                      : fmt::format("Sentinel {} is down.", down),
       fmt::format("{} of {} up, and a majority is {}.", up, counted(voters.size(), "sentinel"), majority),
       down.empty() ? "Run at least three sentinels, on separate hosts." : fmt::format("Start or replace {}.", down)});
}

class GroupCheck {
 public:
  GroupCheck(const FleetState& state, const topology::Group& group, std::vector<Finding>& findings)
      : report_(report_group(state, group)), group_(group), findings_(findings) {
    blocked_ = topology::blocked_failover_of(state.topology, group);
    promotion_ = topology::promotion_of(state.topology, group);
    // A switchover was planned, and needs no attention.
    if (promotion_ != nullptr && promotion_->kind == "switchover") promotion_ = nullptr;
  }

  void run(UnixMillis now) {
    if (report_.state == GroupState::kDown) primary_down();
    check_data(report_, promotion_, findings_);
    check_source(report_, findings_);
    if (report_.state == GroupState::kUnknown || report_.state == GroupState::kDown) return;
    check_faults(report_, promotion_, findings_);
    check_writes();
    for (const NodeReport& node : report_.nodes) {
      check_replica(node);
      if (node.history != nullptr && node.state != NodeState::kDown) check_figures(node, *node.history->latest);
    }
    check_resilience();
    check_reads(report_, findings_);
    if (promotion_ != nullptr && !explained_ && now - promotion_->at < kRecent) recent_failover();
  }

  const GroupReport& report() const { return report_; }

 private:
  void add(Finding finding, const NodeReport* node = nullptr, const topology::Event* failover = nullptr) {
    finding.group = group_.name;
    if (node != nullptr) finding.node = node->node.id;
    if (failover != nullptr) finding.failover = failover->id;
    findings_.push_back(std::move(finding));
  }

  void primary_down() {
    const NodeReport& primary = report_.primary();
    Finding finding{"primary_down", Severity::kCritical,
                    fmt::format("Group {} is down: its primary {} does not serve.", group_.name, address_of(primary)),
                    "The sentinels will promote a replica as soon as a quorum of them agrees.",
                    fmt::format("If this lasts, start {} again.", address_of(primary))};
    if (blocked_ != nullptr) {
      finding.detail = blocked_->message;
      if (!blocked_->explanation->advice.empty()) finding.action = blocked_->explanation->advice;
    } else if (group_.settings.maintenance) {
      finding.detail = "The group is in maintenance, so it is not failed over.";
      finding.action = "End the group's maintenance, or start its primary again.";
    }
    add(std::move(finding), &primary, blocked_);
  }

  void recent_failover() {
    const topology::Explanation& why = *promotion_->explanation;
    // While the sentinels are being upgraded, a loss is on record nowhere else.
    const bool unrecorded_loss = group_.is_sync() && !why.may_lose.empty() && group_.losses.empty();
    Finding finding{"recent_failover", unrecorded_loss ? Severity::kWarning : Severity::kInfo, promotion_->message,
                    "The group serves from its new primary.",
                    "Read the explanation, and find out why the old primary failed."};
    if (!why.cause.empty()) {
      finding.detail += fmt::format(" The old one still answered the sentinels, but {}.", why.cause);
      finding.action = fmt::format("Check that {} is rid of that fault.", net::to_string(why.old_primary));
    } else if (why.timeout) {
      finding.detail += fmt::format(" The old one was silent past a timeout of {} ms.", why.timeout->length.count());
    }
    add(std::move(finding), nullptr, promotion_);
  }

  void check_writes() {
    if (!group_.is_sync() || report_.in_sync_count() >= group_.min_in_sync() || report_.is_cut_off()) return;
    add({"writes_refused", Severity::kCritical, fmt::format("Group {} refuses writes.", group_.name),
         fmt::format("A write must be held by {}, and the group has {} in sync. Reads still work.",
                     counted(group_.min_in_sync(), "node"), report_.in_sync_count()),
         "Bring a replica back, or lower min_in_sync to accept writes with fewer copies."});
  }

  void check_replica(const NodeReport& node) {
    if (node.is_primary) return;
    const std::string address = address_of(node);
    if (node.node.maintenance) {
      add({"node_maintenance", Severity::kInfo, fmt::format("{} of group {} is in maintenance.", address, group_.name),
           "It is never promoted, nor offered to clients.", "End its maintenance when the work is done."},
          &node);
    } else if (node.state == NodeState::kDown) {
      const bool was_primary = promotion_ != nullptr && promotion_->explanation->old_primary == node.node.address;
      explained_ = explained_ || was_primary;
      add({"node_down", Severity::kWarning, fmt::format("{} of group {} is down.", address, group_.name),
           was_primary ? "It was the primary. " + promotion_->message
                       : "It is a replica, and the primary goes on without it.",
           fmt::format("Start {} again; it rejoins as a replica by itself.", address)},
          &node, was_primary ? promotion_ : nullptr);
    } else if ((node.status != nullptr && !node.status->fault.empty()) || is_held_back(report_, node)) {
      return;  // Waiting would not help, and check_data() or check_faults() says why.
    } else if (node.state == NodeState::kSyncing || (node.state == NodeState::kUp && !node.in_sync)) {
      add({"replica_syncing", Severity::kInfo, fmt::format("{} of group {} is catching up.", address, group_.name),
           "It cannot be promoted until it is in sync.", "Wait. If this lasts, read that node's log."},
          &node);
    }
  }

  void check_figures(const NodeReport& node, const NodeStats& figures) {
    if (figures.join_refused) {
      add({"join_refused", node.is_primary ? Severity::kCritical : Severity::kWarning,
           fmt::format("{} stays out of group {}.", address_of(node), group_.name),
           "The users that it would take may do more without a password than its own.",
           "Its log names the user. Protect that user on the other nodes, or open it on this one."},
          &node);
    }
    if (figures.memory_ceiling_reached != 0) {
      add({"memory_exhausted", Severity::kCritical,
           fmt::format("{} of group {} is running out of memory: {} MB of its {} limit of {} MB are in use.",
                       address_of(node), group_.name, figures.memory_ceiling_used >> 20, figures.memory_ceiling_kind,
                       figures.memory_ceiling >> 20),
           node.is_primary ? "It refuses writes. Reads and deletes go on." : "It stops if its primary keeps growing.",
           "Delete keys, give it more memory, or move slots to another group. Set maxmemory below that limit."},
          &node);
    }
    if (!node.is_primary || figures.max_memory == 0) return;
    const std::int64_t percent = figures.counted_memory() * 100 / figures.max_memory;
    if (percent < kMemoryWarningPercent) return;
    add({"memory_near_limit", figures.evicts ? Severity::kInfo : Severity::kWarning,
         fmt::format("Group {} uses {}% of its memory limit.", group_.name, percent),
         figures.evicts ? "At the limit it evicts keys." : "At the limit it refuses writes.",
         "Raise maxmemory, delete big keys, or move slots to another group."},
        &node);
  }

  void check_resilience() {
    const auto candidates = static_cast<std::size_t>(std::ranges::count_if(report_.nodes, &NodeReport::can_take_over));
    if (group_.settings.maintenance) {
      add({"group_maintenance", Severity::kWarning, fmt::format("Group {} is in maintenance.", group_.name),
           "It is not failed over if its primary dies.", "End its maintenance when the work is done."});
    } else if (candidates == 0) {
      add({"no_failover_candidate", Severity::kWarning,
           fmt::format("Group {} could not survive the loss of its primary.", group_.name),
           "No replica is up, in sync and allowed to be promoted.",
           group_.nodes.size() == 1 ? "Add a replica on another host."
                                    : "Bring a replica back, end its maintenance, or give it a priority above 0."});
    } else if (group_.is_sync() && report_.in_sync_count() == group_.min_in_sync()) {
      add({"no_spare_replica", Severity::kWarning,
           fmt::format("One more failure would stop writes to group {}.", group_.name),
           fmt::format("A write must be held by {}, and just that many are in sync.",
                       counted(group_.min_in_sync(), "node")),
           "Bring a replica back, or add one."});
    }
    const std::string& host = report_.primary().node.host();
    const auto beside_primary = [&](const topology::Node& node) { return node.host() == host; };
    if (group_.nodes.size() > 1 && std::ranges::all_of(group_.nodes, beside_primary)) {
      add({"single_host", Severity::kWarning, fmt::format("All nodes of group {} are on {}.", group_.name, host),
           "If that host fails, no replica is left to promote.", "Add a replica on another host."});
    }
  }

  const GroupReport report_;
  const topology::Group& group_;
  std::vector<Finding>& findings_;
  const topology::Event* promotion_ = nullptr;  // The failover that began the present epoch.
  const topology::Event* blocked_ = nullptr;
  bool explained_ = false;
};

// Of equal severity, what has happened comes before what might.
bool is_standing_risk(const Finding& finding) {
  return finding.code == "single_host" || finding.code == "host_at_risk" || finding.code == "zone_at_risk";
}

}  // namespace

std::vector<Finding> diagnose(const FleetState& state, UnixMillis now,
                              const std::function<void(const GroupReport&)>& on_group,
                              const std::function<void(HostMap)>& on_map) {
  std::vector<Finding> findings;
  if (!check_store(state, findings)) check_sentinels(state, findings);
  check_sentinel_disks(state, findings);
  check_stock_roles(state, findings);
  check_certificates(state, now, findings);
  SettingsCheck settings;
  HostMapper mapper(state);
  for (const topology::Group& group : state.topology.groups) {
    GroupCheck check(state, group, findings);
    check.run(now);
    settings.add(check.report());
    mapper.add(check.report());
    if (on_group) on_group(check.report());
  }
  settings.finish(findings);
  HostMap map = std::move(mapper).finish();
  name_outages(state, map, now, findings);
  check_spread(state, map, findings);
  if (on_map) on_map(std::move(map));
  check_placement(state, findings);
  check_backups(state, now, findings);
  std::multimap<std::pair<Severity, bool>, Finding, std::greater<>> ranked;
  for (Finding& finding : findings) {
    const std::pair rank(finding.severity, !is_standing_risk(finding));
    ranked.emplace(rank, std::move(finding));
  }
  findings.clear();
  for (auto& [rank, finding] : ranked) findings.push_back(std::move(finding));
  return findings;
}

std::string summarize(const FleetState& state, const std::vector<Finding>& findings) {
  const auto count = [&](Severity severity) {
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
  };
  const std::size_t critical = count(Severity::kCritical);
  if (critical == 1) return findings.front().summary;
  if (critical > 1) return fmt::format("{} problems need attention now.", critical);
  if (state.topology.groups.empty()) return "The sentinels are ready, and there are no groups yet.";
  const std::size_t groups = state.topology.groups.size();
  const std::string serving = groups == 1 ? "The group is serving" : fmt::format("All {} groups are serving", groups);
  const std::size_t warnings = count(Severity::kWarning);
  return warnings == 0 ? serving + "." : fmt::format("{}, with {}.", serving, counted(warnings, "warning"));
}

}  // namespace redoubt::clusterd
