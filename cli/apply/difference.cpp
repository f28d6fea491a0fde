#include "cli/apply/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/apply/backup_difference.h"
#include "cli/apply/group_difference.h"
#include "cli/apply/settings_difference.h"
#include "cli/apply/sizes.h"
#include "cli/apply/source_difference.h"
#include "cli/commands/node_settings.h"
#include "common/topology/draft.h"

namespace redoubt::cli {

namespace {

using Names = std::vector<std::string>;

bool lists(const Names& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

class Planner {
 public:
  Planner(const FleetFile& wanted, const PresentFleet& present, const json::value& placement)
      : wanted_(wanted), present_(present), placement_(placement) {
    for (const json::value& group : present.topology.at("groups").as_array()) {
      if (!group.at("cluster").is_null()) cluster_of_[field(group, "name")] = field(group, "cluster");
    }
  }

  Result<Steps> plan(bool prune) {
    TRY(check_sources(wanted_, present_));
    const Names surplus = TRY(admit_sentinels());
    for (const WantedHost& host : wanted_.hosts) mark_host(host);
    for (const WantedGroup& group : wanted_.groups) TRY(plan_one_group(group));
    TRY(check_other_groups());
    if (prune) prune_clusters();
    for (const WantedCluster& cluster : wanted_.clusters) TRY(plan_cluster(cluster, prune));
    std::ranges::move(plan_sources(wanted_, present_), std::back_inserter(steps_));
    TRY(plan_backups());
    if (prune) prune_groups();
    for (const std::string& address : surplus) {
      steps_.push_back(rehearsed("- sentinel " + address, {"DELETE", path_to("/sentinels", address)}, true));
      note_majority();
    }
    for (const WantedHost& host : wanted_.hosts) TRY(drain_host(host));
    return std::move(steps_);
  }

 private:
  std::size_t sentinel_count() const {
    return wanted_.sentinels.empty() ? present_.sentinel_count() : wanted_.sentinels.size();
  }

  const WantedGroup* described(const std::string& name) const {
    const auto found = std::ranges::find(wanted_.groups, name, &WantedGroup::name);
    return found != wanted_.groups.end() ? &*found : nullptr;
  }

  // Yields the sentinels that are left to remove, which must wait for the groups' quorums to be lowered.
  Result<Names> admit_sentinels() {
    if (wanted_.sentinels.empty()) return Names();
    const json::value& voters = present_.topology.at("sentinels");
    Names surplus;
    std::size_t up = wanted_.sentinels.size();
    for (const json::value& voter : voters.as_array()) {
      const std::string address = field(voter, "address");
      const bool is_down = voter.at("state") == "down";
      if (!lists(wanted_.sentinels, address)) surplus.insert(is_down ? surplus.begin() : surplus.end(), address);
      if (lists(wanted_.sentinels, address) && is_down) --up;
    }
    if (up < topology::majority_of(sentinel_count())) {
      return error("only {} of the file's {} sentinels are up, which is no majority", up, sentinel_count());
    }
    for (const std::string& address : wanted_.sentinels) {
      if (find_by(voters, "address", address) != nullptr) continue;
      if (surplus.empty()) {
        steps_.push_back(rehearsed("+ sentinel " + address, {"POST", "/sentinels", {{"address", address}}}));
        note_majority();
        continue;
      }
      steps_.push_back(rehearsed(fmt::format("~ sentinel {} -> {}", surplus.front(), address),
                                 {"POST", "/sentinels", {{"address", address}, {"replaces", surplus.front()}}}));
      surplus.erase(surplus.begin());
    }
    return surplus;
  }

  void note_majority() {
    const std::size_t was = topology::majority_of(present_.sentinel_count());
    const std::size_t will_be = topology::majority_of(sentinel_count());
    if (was == will_be || std::exchange(has_noted_majority_, true)) return;
    steps_.back().notes.push_back(fmt::format("The majority, and so the default quorum, {} -> {}.", was, will_be));
  }

  // The groups that the file leaves alone must still have their quorum.
  Status check_other_groups() const {
    if (sentinel_count() >= present_.sentinel_count()) return {};
    for (const json::value& group : present_.topology.at("groups").as_array()) {
      if (described(field(group, "name")) != nullptr) continue;
      const Status fits = check_fit(group_settings_of(group, present_.sentinel_count()),
                                    group.at("nodes").as_array().size(), sentinel_count());
      if (!fits) return error("group {}: {}", field(group, "name"), fits.error().message);
    }
    return {};
  }

  void mark_host(const WantedHost& host) {
    json::object marks;
    if (host.drained == false) marks["drained"] = false;
    if (host.maintenance) marks["maintenance"] = *host.maintenance;
    const json::value unmarked = json::object{{"drained", false}, {"maintenance", false}};
    const json::value* now = find_by(present_.hosts, "name", host.name);
    auto step = patch_step("host " + host.name, path_to("/hosts", host.name), marks, now != nullptr ? now : &unmarked);
    if (step) steps_.push_back(std::move(*step));
  }

  Status drain_host(const WantedHost& host) {
    if (host.drained != true) return {};
    for (const json::value& job : present_.jobs) {
      if (job.at("kind") == "host_drain" && field(job, "host") == host.name) return await(job);
    }
    const json::value* now = find_by(present_.hosts, "name", host.name);
    const bool is_marked = now != nullptr && has_flag(*now, "drained");
    const json::value& drain = *find_by(placement_.at("drains"), "host", host.name);
    if (is_marked && drain.at("steps").as_array().empty()) return {};
    const std::string what = "host " + host.name;
    if (const Names unmet = texts_in(drain.at("unmet")); !is_marked && !unmet.empty()) {
      return error("{} cannot be drained: {}", what, fmt::join(unmet, " "));
    }
    for (const WantedGroup& group : wanted_.groups) {
      for (const std::string& address : texts_in(drain.at("nodes"))) {
        if (std::ranges::count(group.nodes, address, &WantedNode::address) == 0) continue;
        return error("{} is to be drained, but group {} lists its node {}", what, group.name, address);
      }
    }
    Step step = rehearsed(fmt::format("~ {}: {}", what, is_marked ? "finish its drain" : "drained false -> true"),
                          {"POST", path_to("/hosts", host.name, "/drain")}, true);
    for (const json::value& each : drain.at("steps").as_array()) step.notes.push_back(field(each, "summary"));
    steps_.push_back(std::move(step));
    return {};
  }

  Status await(const json::value& job) {
    const std::string id = field(job, "id");
    if (job.at("state") == "paused") return error("job {} is paused and in the way: resume it, or cancel it", id);
    steps_.push_back({.description = fmt::format("~ wait for job {}: {}", id, field(job, "summary")), .job = id});
    return {};
  }

  // Those of a group's settings that its cluster has too. They are set after the cluster's, which would erase them.
  WantedSettings overrides_in(const WantedGroup& group, const WantedCluster& cluster) const {
    const json::value* held = present_.settings_of_cluster(cluster.name);
    const json::object* stored = held != nullptr ? stored_in(*held) : nullptr;
    WantedSettings overrides;
    for (const auto& [name, value] : group.settings) {
      const auto is_same = [wanted = main_name(name)](const auto& other) { return main_name(other.first) == wanted; };
      const bool is_stored = stored != nullptr && stored->contains(main_name(name));
      if (value && (is_stored || std::ranges::any_of(cluster.settings, is_same))) overrides[name] = value;
    }
    return overrides;
  }

  Status plan_one_group(WantedGroup group) {
    Surroundings surroundings{.sentinels = sentinel_count(), .released = released_};
    if (group.size != 0) surroundings.reasons = TRY(take_placement(group, present_, placement_));
    if (const WantedCluster* cluster = cluster_listing(wanted_, group.name)) {
      surroundings.later_settings = TRY(changed_settings("cluster " + cluster->name, cluster->settings, {})).settings;
      for (const auto& [name, value] : overrides_in(group, *cluster)) {
        surroundings.later_settings[name] = *value;
        group.settings.erase(name);
      }
      // Held from the start, these are the cluster's own, and are never taken for copies of its source's.
      const bool will_follow = !cluster->source.empty() && present_.cluster(cluster->name) == nullptr;
      for (const auto& [name, value] : will_follow ? cluster->settings : WantedSettings()) {
        if (value && is_copied_setting(name)) group.settings[name] = value;
      }
    }
    Steps steps = TRY(plan_group(group, present_, surroundings));
    std::ranges::move(steps, std::back_inserter(steps_));
    const json::value* now = present_.group(group.name);
    if (now == nullptr) return {};
    for (const json::value& node : now->at("nodes").as_array()) {
      const std::string address = field(node, "address");
      const bool stays = std::ranges::count(group.nodes, address, &WantedNode::address) > 0;
      if (!stays && node.at("keys") == 0) released_.push_back(address);
    }
    return {};
  }

  bool is_free_now(const std::string& group) const {
    return present_.group(group) != nullptr && present_.group(group)->at("cluster").is_null();
  }

  Status plan_cluster(const WantedCluster& cluster, bool prune) {
    const json::value* now = present_.cluster(cluster.name);
    const Names members = now != nullptr ? texts_in(now->at("groups")) : Names();
    Names joining;
    for (const std::string& group : cluster.groups) {
      if (described(group) == nullptr) {
        return error("cluster {} names group {}, which the file does not describe", cluster.name, group);
      }
      if (lists(members, group)) continue;
      if (cluster_of_.contains(group)) {
        return error("cluster {} names group {}, which is in cluster {}", cluster.name, group, cluster_of_[group]);
      }
      joining.push_back(group);
    }
    if (now == nullptr) TRY(create_cluster(cluster));
    const std::set<std::string> changed = TRY(plan_cluster_settings(cluster));
    for (const std::string& group : now != nullptr ? joining : Names()) {
      steps_.push_back(rehearsed(fmt::format("+ group {} in cluster {}", group, cluster.name),
                                 {"POST", path_to("/clusters", cluster.name, "/groups"), {{"group", group}}},
                                 !is_free_now(group)));
      // It would be told that there is no such group.
      if (present_.group(group) == nullptr) steps_.back().rehearsals.clear();
    }
    for (const std::string& group : cluster.groups) TRY(plan_overrides(cluster, group, lists(joining, group), changed));
    // Its slots lie as its source's do.
    if (now != nullptr ? follows(now) : !cluster.source.empty()) return {};
    Names leaving = members;
    std::erase_if(leaving, [&](const std::string& group) { return lists(cluster.groups, group); });
    return plan_slots(cluster, leaving, !joining.empty(), prune);
  }

  Status create_cluster(const WantedCluster& cluster) {
    if (const topology::Verdict is_name = topology::check_name(cluster.name); !is_name) {
      return error("cluster {}: {}", cluster.name, is_name.error().reason);
    }
    const auto request_for = [&](const Names& groups) {
      return Request{
          "POST", "/clusters", {{"name", cluster.name}, {"groups", json::array(groups.begin(), groups.end())}}};
    };
    Step step{fmt::format("+ cluster {} of {} groups", cluster.name, cluster.groups.size()),
              request_for(cluster.groups)};
    Names existing = cluster.groups;
    std::erase_if(existing, [&](const std::string& group) { return !is_free_now(group); });
    if (!existing.empty()) step.rehearsals.push_back({request_for(existing)});
    begin_following(step, cluster.source, cluster.groups.size());
    if (existing == cluster.groups) step.rehearsals[0].request = step.request;
    steps_.push_back(std::move(step));
    return {};
  }

  // Yields the names of the settings that change.
  Result<std::set<std::string>> plan_cluster_settings(const WantedCluster& cluster) {
    SettingsContext context{present_.settings_of_cluster(cluster.name)};
    for (const std::string& group : cluster.groups) {
      for (const auto& entry : overrides_in(*described(group), cluster))
        context.overridden.insert(main_name(entry.first));
    }
    const std::string what = "cluster " + cluster.name;
    const SettingsChange change = TRY(changed_settings(what, cluster.settings, context));
    std::set<std::string> names;
    for (const auto& entry : change.settings) names.insert(main_name(entry.key()));
    if (names.empty()) return names;
    Step step = settings_step(what, path_to("/clusters", cluster.name), change, context.now);
    for (const std::string& group : cluster.groups) {
      if (!is_free_now(group) || change.values().empty()) continue;
      step.rehearsals.push_back({{"PATCH", path_to("/groups", group, "/settings"), {{"settings", change.values()}}}});
    }
    steps_.push_back(std::move(step));
    return names;
  }

  Status plan_overrides(const WantedCluster& cluster, const std::string& group, bool joins,
                        std::set<std::string> erased) {
    const WantedSettings overrides = overrides_in(*described(group), cluster);
    for (const auto& entry : joins ? overrides : WantedSettings()) erased.insert(main_name(entry.first));
    const json::value* held = present_.settings_of_group(group);
    const SettingsChange change = TRY(changed_settings("group " + group, overrides, {held, {}, std::move(erased)}));
    if (!change.settings.empty())
      steps_.push_back(settings_step("group " + group, path_to("/groups", group), change, held));
    return {};
  }

  Status plan_slots(const WantedCluster& cluster, Names leaving, bool gains_groups, bool prune) {
    const json::value* now = present_.cluster(cluster.name);
    const auto has_no_slots = [&](const std::string& group) {
      return now == nullptr ? cluster.groups.size() > 1 : find_by(now->at("slots"), "group", group) == nullptr;
    };
    const bool is_lopsided = cluster.rebalance && std::ranges::any_of(cluster.groups, has_no_slots);
    for (const std::string& group : leaving) cluster_of_.erase(group);

    // A job that a run began before it was cut off goes on by itself.
    bool is_early = gains_groups;
    for (const json::value& job : present_.jobs) {
      if (field(job, "cluster") != cluster.name || job.at("cluster").is_null()) continue;
      const bool is_drain = job.at("kind") == "drain";
      if (is_drain && lists(cluster.groups, field(job, "group"))) {
        return error("job {} is draining group {}, which stays in cluster {}: wait for the job, or cancel it",
                     field(job, "id"), field(job, "group"), cluster.name);
      }
      const bool may_be_ours = job.at("kind") == "rebalance" && job.at("state") != "paused";
      if (!may_be_ours && !is_lopsided && leaving.empty()) continue;
      TRY(await(job));
      if (is_drain) std::erase(leaving, field(job, "group"));
      is_early = true;
    }

    const std::string path = path_to("/clusters", cluster.name);
    if (is_lopsided) {
      // One job gives every group its share, so that a run which is cut off after it leaves none with too little.
      json::object body;
      json::object weights;
      for (const std::string& group : leaving) weights[group] = 0;
      if (!weights.empty()) body["weights"] = weights;
      if (cluster.force) body["force"] = true;
      steps_.push_back(rehearsed(fmt::format("~ cluster {}: share the slots evenly", cluster.name),
                                 {"POST", path + "/rebalance", body}, is_early));
    }
    for (const std::string& group : leaving) {
      Step step = rehearsed(fmt::format("- group {} from cluster {}, after moving its slots", group, cluster.name),
                            {"DELETE", path_to(path + "/groups", group) + (cluster.force ? "?force=true" : "")},
                            is_early || is_lopsided);
      if (!prune && described(group) == nullptr)
        step.notes.emplace_back("The empty group stays until --prune is given.");
      steps_.push_back(std::move(step));
    }
    return {};
  }

  Status plan_backups() {
    for (const WantedGroup& group : wanted_.groups) {
      const WantedCluster* listing = cluster_listing(wanted_, group.name);
      if (group.backup && (listing != nullptr || cluster_of_.contains(group.name))) {
        return error("group {} is in cluster {}, so give backup to the cluster", group.name,
                     listing != nullptr ? listing->name : cluster_of_.at(group.name));
      }
      if (auto step = backup_step(group, present_)) steps_.push_back(std::move(*step));
    }
    for (const WantedCluster& cluster : wanted_.clusters) {
      if (auto step = backup_step(cluster, present_)) steps_.push_back(std::move(*step));
    }
    return {};
  }

  void prune_clusters() {
    for (const json::value& cluster : present_.topology.at("clusters").as_array()) {
      const std::string name = field(cluster, "name");
      if (std::ranges::count(wanted_.clusters, name, &WantedCluster::name) > 0) continue;
      steps_.push_back(rehearsed("- cluster " + name, {"DELETE", path_to("/clusters", name)}));
      for (const std::string& group : texts_in(cluster.at("groups"))) cluster_of_.erase(group);
    }
  }

  void prune_groups() {
    for (const json::value& group : present_.topology.at("groups").as_array()) {
      const std::string name = field(group, "name");
      if (described(name) != nullptr || cluster_of_.contains(name)) continue;
      steps_.push_back(rehearsed("- group " + name, {"DELETE", path_to("/groups", name)}, !is_free_now(name)));
    }
  }

  const FleetFile& wanted_;
  const PresentFleet& present_;
  const json::value& placement_;
  std::map<std::string, std::string> cluster_of_;  // Of the present groups that the steps so far leave in a cluster.
  Names released_;
  bool has_noted_majority_ = false;
  Steps steps_;
};

}  // namespace

Result<Steps> plan_steps(const FleetFile& wanted, const PresentFleet& present, const json::value& placement,
                         bool prune) {
  return Planner(wanted, present, placement).plan(prune);
}

}  // namespace redoubt::cli
