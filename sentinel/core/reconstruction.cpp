#include "sentinel/core/reconstruction.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/topology/handoffs.h"

namespace redoubt::sentinel {
namespace {

// One account of a group: the survivor's own, that of one of its nodes, or that of another group's node.
struct Account {
  Version version;
  const Group* group;
  const Cluster* cluster;
  const ReportedView* member = nullptr;
  bool whole = true;  // Another group's node knows no settings.

  SlotSet slots() const { return slots_of(*group, cluster); }
  std::string cluster_name() const { return whole ? group->cluster : cluster->name; }
};

class Reconstruction {
 public:
  Reconstruction(Draft& draft, std::span<const ReportedView> reported_views)
      : draft_(draft), before_(static_cast<const Topology&>(draft)), testimonies_(reported_views) {}

  Verdict run(Version seen) {
    gather(seen);
    if (draft_.format > kFormatVersion) {
      return conflict("a node has seen format {} of the topology, and this sentinel knows up to {}: upgrade it first",
                      draft_.format, kFormatVersion);
    }
    for (const auto& [name, accounts] : accounts_) rebuild_group(name);
    TRY(settle_nodes());
    rebuild_clusters();
    for (const Group& group : Table<Group>(draft_.groups)) TRY(settle_slots(*draft_.groups.edit(group.name)));
    for (const ReportedView& reported : testimonies_)
      TRY(reported.view ? check_moves(*reported.view) : heed_status(reported));
    end_intents();
    return {};
  }

 private:
  void gather(Version seen) {
    seen = std::max(seen, before_.version);
    for (const Group& group : before_.groups)
      accounts_[group.name].push_back({before_.version, &group, cluster_of(before_, group)});
    for (const ReportedView& reported : testimonies_) {
      seen = std::max(seen, reported.view ? reported.view->version : reported.status.view);
      if (!reported.view || !reported.view->group) continue;
      const NodeView& view = *reported.view;
      const Cluster* cluster = view.cluster ? &*view.cluster : nullptr;
      draft_.format = std::max(draft_.format, view.format);
      accounts_[view.group->name].push_back({view.version, &*view.group, cluster, &reported});
      for (const Group& other : view.others) {
        if (cluster != nullptr) accounts_[other.name].push_back({view.version, &other, cluster, nullptr, false});
      }
    }
    draft_.version = Version{number(seen) + kRecoveryLeap};
  }

  // The first format cannot tell a group from a later one of its name, so there only the version orders accounts.
  template <typename Wanted, typename Rank>
  const Account* newest(const std::string& group, Wanted wanted, Rank rank) const {
    const auto key = [&](const Account& account) {
      using Counters = decltype(rank(*account.group));
      return std::tuple(account.group->created, before_.is_upgraded() ? rank(*account.group) : Counters{},
                        account.version, account.whole);
    };
    const Account* best = nullptr;
    for (const Account& account : accounts_.at(group)) {
      if (wanted(account) && (best == nullptr || key(account) > key(*best))) best = &account;
    }
    return best;
  }
  const Account& newest_place(const std::string& group) const {
    return *newest(group, [](const Account&) { return true; }, [](const Group& row) { return row.handoff; });
  }
  const Account* newest_of_members(const std::string& group) const {
    if (!accounts_.contains(group)) return nullptr;
    return newest(
        group, [](const Account& account) { return account.member != nullptr; },
        [](const Group& row) { return row.handoff; });
  }

  // The survivor's account of a group that it has changed on top of an old copy.
  bool is_contradicted(const Account& account) const {
    return account.member == nullptr && before_.is_upgraded() &&
           std::ranges::any_of(accounts_.at(account.group->name), [&](const Account& other) {
             return other.member != nullptr && other.group->created == account.group->created &&
                    (other.group->revision > account.group->revision || other.group->handoff > account.group->handoff);
           });
  }

  void rebuild_group(const std::string& name) {
    const Account& leading =
        *newest(name, [](const Account&) { return true; }, [](const Group& row) { return row.epoch; });
    const Account* whole = newest(
        name,
        [&](const Account& account) {
          return account.whole && account.group->created == leading.group->created && !is_contradicted(account);
        },
        [](const Group& row) { return std::pair(row.epoch, row.changed); });
    // Without a whole account the revision stays 0, so that the group's own nodes know more when they return.
    Group group = *(whole != nullptr ? whole : &leading)->group;
    if (whole != nullptr && leading.group->epoch > group.epoch) {
      group.epoch = leading.group->epoch;
      group.primary = leading.group->primary;
      group.nodes = leading.group->nodes;
    }
    listed_at_[name] = whole != nullptr && whole->group->epoch == group.epoch ? whole->version : leading.version;
    for (const Account& account : accounts_.at(name)) {
      group.changed = std::max(group.changed, account.group->changed);
      if (account.whole)
        group.revision = std::max(group.revision, Revision{number(account.group->revision) + kRecoveryLeap});
    }
    // An older epoch at a later version has served since, on a history of its own.
    const auto rival = std::ranges::find_if(accounts_.at(name), [&](const Account& account) {
      return account.member != nullptr && account.group->created == group.created &&
             account.group->epoch < group.epoch && account.version > leading.version;
    });
    if (rival != accounts_.at(name).end() && before_.is_upgraded()) {
      group.losses.push_back({.epoch = group.epoch,
                              .kept = {rival->group->epoch},
                              .what = fmt::format("writes that epoch {} took while the topology had gone back",
                                                  number(rival->group->epoch))});
    }
    group.in_sync = {group.primary};
    group.switchover.reset();
    group.handoff = newest_place(name).group->handoff;
    draft_.groups.put(std::move(group));
  }

  // A node is where the newest word on it says: in one group, or in none.
  Verdict settle_nodes() {
    std::map<NodeId, std::pair<Version, std::string>> homes;
    const auto place = [&](const NodeId& node, Version version, const std::string& group) {
      homes[node] = std::max(homes[node], std::pair(version, group));
    };
    for (const Group& group : draft_.groups) {
      for (const Node& node : group.nodes) {
        place(node.id, before_.is_upgraded() ? group.changed : listed_at_.at(group.name), group.name);
      }
    }
    for (const ReportedView& reported : testimonies_) {
      const std::optional<NodeView>& view = reported.view;
      if (view) place(reported.status.node, view->version, view->group ? view->group->name : "");
    }
    for (const Group& seen : Table<Group>(draft_.groups)) {
      const auto has_left = [&](const Node& node) { return homes.at(node.id).second != seen.name; };
      Group& group = *draft_.groups.edit(seen.name);
      std::erase_if(group.nodes, has_left);
      group.settings.min_in_sync = std::min(group.settings.min_in_sync, static_cast<int>(group.size()));
      if (group.find(group.primary.node) == nullptr) draft_.groups.erase(seen.name);
    }
    for (const auto& [name, accounts] : accounts_) {
      const Account& last = newest_place(name);
      const Cluster* map = last.cluster != nullptr ? newest_map(last.cluster->name).cluster : nullptr;
      if (draft_.groups.find(name) != nullptr || map == nullptr || slots_of(*last.group, map).empty() ||
          is_dissolved(*map))
        continue;
      return conflict("the primary of group '{}' has left it, and no node that knows who has its slots answers", name);
    }
    return {};
  }

  const Account& newest_map(const std::string& cluster) const {
    const auto key = [&](const Account& account) {
      return std::tuple(account.cluster->created, before_.is_upgraded() ? account.cluster->epoch : 0, account.version);
    };
    const Account* best = nullptr;
    for (const auto& [name, accounts] : accounts_) {
      for (const Account& account : accounts) {
        if (account.cluster != nullptr && account.cluster->name == cluster &&
            (best == nullptr || key(account) > key(*best)))
          best = &account;
      }
    }
    return *best;
  }

  bool has_left(const Shard& shard, const Cluster& cluster) const {
    return !accounts_.contains(shard.group) || newest_place(shard.group).cluster_name() != cluster.name;
  }
  // A group leaves with its slots only when the whole cluster ends.
  bool is_dissolved(const Cluster& cluster) const {
    return std::ranges::any_of(cluster.shards,
                               [&](const Shard& shard) { return !shard.slots.empty() && has_left(shard, cluster); });
  }

  void rebuild_clusters() {
    std::set<std::string> names;
    for (const Group& group : draft_.groups) {
      if (const Cluster* cluster = newest_place(group.name).cluster) names.insert(cluster->name);
    }
    draft_.clusters = {};
    for (const std::string& name : names) {
      const Cluster& newest = *newest_map(name).cluster;
      if (is_dissolved(newest)) continue;
      Cluster cluster = newest;
      std::erase_if(cluster.shards, [&](const Shard& shard) {
        return has_left(shard, newest) || draft_.groups.find(shard.group) == nullptr;
      });
      draft_.clusters.put(std::move(cluster));
    }
  }

  Verdict settle_slots(Group& group) {
    const Account& place = newest_place(group.name);
    const Cluster* cluster = place.cluster != nullptr ? draft_.clusters.find(place.cluster->name) : nullptr;
    const bool is_shard = cluster != nullptr && cluster->find_shard(group.name) != nullptr;
    group.cluster = is_shard ? cluster->name : "";
    group.former_cluster = cluster != nullptr && !is_shard ? cluster->name : "";
    const SlotSet slots = slots_of(group, cluster);
    const Account* own = newest_of_members(group.name);
    if (own == nullptr) return {};
    if (const SlotSet lost = own->slots() - slots; !lost.empty()) {
      // Its nodes would drop these, so something later than their view must show that they were handed over.
      const Account& map = newest_map(cluster->name);
      const bool shown = !is_shard || !before_.is_upgraded() ||
                         (place.group->handoff > own->version && !place.slots().intersects(lost));
      if (map.version <= own->version || !shown) {
        return conflict("group '{}' holds slots {}, which other nodes have seen in another group", group.name,
                        to_string(lost));
      }
    }
    const auto would_refuse = [&](const Account& account) {
      return account.member != nullptr && account.slots() != slots && group.handoff <= account.version;
    };
    if (draft_.is_upgraded() && std::ranges::any_of(accounts_.at(group.name), would_refuse))
      group.handoff = draft_.version;
    return {};
  }

  // A move may have ended with only one of its sides hearing of it.
  Verdict check_moves(const NodeView& view) const {
    if (!view.group || newest_of_members(view.group->name)->version != view.version) return {};
    for (const MoveIntent& move : view.moves) {
      const std::string& other = move.source == view.group->name ? move.target : move.source;
      const Cluster* cluster = draft_.clusters.find(move.cluster);
      const Shard* source = cluster != nullptr ? cluster->find_shard(move.source) : nullptr;
      if (newest_of_members(other) != nullptr || source == nullptr || !source->slots.intersects(move.slots)) continue;
      const auto is_still_copying = [&](const ReportedView& reported) {
        const auto report = std::ranges::find(reported.status.moves, move.id, &MoveReport::id);
        return report != reported.status.moves.end() && !report->holding;
      };
      if (std::ranges::any_of(testimonies_, is_still_copying)) continue;
      return conflict(
          "slots were moving from group '{}' to group '{}', and no node of '{}' answers to say how that ended: "
          "start one, or stop those of '{}' until the recovery is done",
          move.source, move.target, other, view.group->name);
    }
    return {};
  }

  // A stock server has no view, nor has a node that has not kept one. Its status must not show what the others lack.
  Verdict heed_status(const ReportedView& reported) {
    const control::NodeStatus& status = reported.status;
    const Group* listed = draft_.group_of(status.node);
    if (listed == nullptr || (!status.group.empty() && status.group != listed->name && !listed->stock)) {
      if (status.group.empty()) return {};
      return conflict("{} is in group '{}', and cannot say more of it: stop it until the recovery is done",
                      to_string(reported.address), status.group);
    }
    Group& group = *draft_.groups.edit(listed->name);
    const auto leads = [&](const ReportedView& each) {
      return group.find(each.status.node) != nullptr && each.status.role == control::NodeRole::kPrimary &&
             (group.stock || each.status.epoch >= std::max(status.epoch, status.position.epoch));
    };
    const bool missed = group.stock ? status.node == group.primary.node && status.role == control::NodeRole::kReplica
                                    : std::max(status.epoch, status.position.epoch) > group.epoch;
    const auto leader = std::ranges::find_if(testimonies_, leads);
    if (missed && leader != testimonies_.end()) {
      Node& node = *group.find(leader->status.node);
      node.run = leader->status.run;
      group.in_sync = {group.primary = node.member()};
      group.epoch = group.stock ? successor(group.epoch) : leader->status.epoch;
    } else if (missed && !group.stock) {
      return conflict("{} has seen a later primary of group '{}', which does not answer", to_string(reported.address),
                      group.name);
    }
    if (!group.cluster.empty() && status.view > newest_map(group.cluster).version) {
      return conflict("{} has seen version {} of cluster '{}', and cannot say who owns the slots in it",
                      to_string(reported.address), number(status.view), group.cluster);
    }
    return {};
  }

  // A job may have done steps that it shows as left, and to run one again would clear its target's slots.
  void end_intents() {
    draft_.moves.clear();
    draft_.last_intent = IntentId{number(draft_.last_intent) + kRecoveryLeap};
    for (const Job& job : before_.jobs) {
      if (!job.finished()) finish_job(draft_, job.id, "the sentinels were recovered by force");
    }
    // With its job ended, a node that was to replace another stays as an ordinary member.
    for (const Group& group : Table<Group>(draft_.groups)) {
      for (const Node& node : group.nodes) {
        if (node.replaces) draft_.groups.edit(group.name)->find(node.id)->replaces.reset();
      }
    }
  }

  Draft& draft_;
  const Topology before_;
  std::span<const ReportedView> testimonies_;
  std::map<std::string, std::vector<Account>> accounts_;
  std::map<std::string, Version> listed_at_;  // Of the account that each group's nodes were taken from.
};

}  // namespace

Verdict reconstruct(Draft& draft, std::span<const ReportedView> reported_views, Version seen) {
  return Reconstruction(draft, reported_views).run(seen);
}

}  // namespace redoubt::sentinel
