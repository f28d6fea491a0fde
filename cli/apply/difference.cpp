#include "cli/apply/difference.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "cli/commands/node_settings.h"
#include "common/base/text.h"
#include "common/config/settings.h"
#include "common/topology/promotion.h"
#include "common/topology/setting_table.h"
#include "common/topology/topology.h"

namespace redoubt::cli {

namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Whether a node that reports `present` for a setting has been given `wanted`.
bool same_setting(std::string_view name, std::string_view wanted, std::string_view present) {
  // Its letters are a set, which a node reports in an order of its own.
  if (name == "notify-keyspace-events") return std::ranges::is_permutation(wanted, present);
  const std::optional<std::int64_t> bytes = config::parse_bytes(wanted);
  return equals_ignore_case(wanted, present) || (bytes && bytes == parse_integer(present));
}

// A fleet keeps a setting under its main name, though a file may use Redis's older one.
std::string main_name(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> kOlderWords[] = {{"slave", "replica"},
                                                                           {"ziplist", "listpack"},
                                                                           {"lua-time-limit", "busy-reply-threshold"},
                                                                           {"primaryuser", "masteruser"}};
  for (const auto& [older, newer] : kOlderWords) {
    if (const std::size_t at = name.find(older); at != std::string::npos) name.replace(at, older.size(), newer);
  }
  return name;
}

// `now` is what GET .../settings answers, or null for a group or cluster that is yet to be made.
Result<json::object> changed_settings(const std::string& what, const WantedSettings& wanted, const json::value* now) {
  json::object changed;
  for (const auto& [name, value] : wanted) {
    if (glob_match("*pass*", name) || name.ends_with("auth")) {
      return error("{}: {} is a secret, which belongs in the node's own configuration", what, name);
    }
    const json::object* stored = now != nullptr ? stored_in(*now) : nullptr;
    const json::value* kept = stored != nullptr ? stored->if_contains(main_name(name)) : nullptr;
    if (!value) {
      if (kept != nullptr) changed[name] = nullptr;
      continue;
    }
    if (now != nullptr) {
      const json::object& live = now->at("settings").as_object();
      if (!live.empty() && !live.contains(name)) return error("{}: its nodes have no setting {}", what, name);
      const auto matches = [&, &name = name, &value = value](const json::value* present) {
        return present != nullptr && same_setting(name, *value, text_of(*present));
      };
      const bool is_live = live.empty() || matches(live.if_contains(name));
      const bool uniform = find_by(now->at("differences"), "name", name) == nullptr;
      if (is_live && uniform && (stored == nullptr || matches(kept))) continue;
    }
    changed[name] = *value;
  }
  return changed;
}

std::string spell_settings(const json::object& settings) {
  std::string words;
  for (const auto& entry : settings) {
    words += fmt::format("{}{} {}", words.empty() ? "" : ", ", std::string_view(entry.key()),
                         entry.value().is_null() ? "is removed" : quote(text_of(entry.value())));
  }
  return words;
}

const json::value* settings_in(const std::map<std::string, json::value>& known, const std::string& name) {
  return known.contains(name) ? &known.at(name) : nullptr;
}

// The address of the best target for a switchover, once the file's nodes have their settings and are in sync.
std::optional<std::string> future_successor(const WantedGroup& wanted, const json::value& now) {
  topology::Group group;
  for (const WantedNode& listed : wanted.nodes) {
    const json::value* known = find_by(now.at("nodes"), "address", listed.address);
    const auto setting = [&](std::string_view name, const json::value& otherwise) {
      return listed.fields.contains(name) ? listed.fields.at(name) : known != nullptr ? known->at(name) : otherwise;
    };
    const std::int64_t priority = setting("priority", topology::kDefaultPriority).as_int64();
    group.nodes.push_back({.id = {listed.address},
                           .priority = static_cast<int>(std::clamp<std::int64_t>(priority, INT_MIN, INT_MAX)),
                           .maintenance = setting("maintenance", false).as_bool()});
    group.in_sync.push_back(group.nodes.back().member());
  }
  const std::vector<topology::NodeCondition> all_well(group.nodes.size());
  const auto ranking = topology::rank_successors(group, all_well, topology::Occasion::kSwitchover);
  return !ranking.empty() && ranking.front().is_eligible() ? std::optional(ranking.front().node->id.text)
                                                           : std::nullopt;
}

topology::ConfigureGroup as_change(const json::object& fields) {
  topology::ConfigureGroup change;
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    if (const json::value* value = fields.if_contains(setting.name)) setting.member.put(change, *value);
  }
  return change;
}

// What the group's settings will be once it matches the file. `now` is null for a group that is yet to be made.
topology::GroupSettings future_settings(const WantedGroup& wanted, const json::value* now) {
  topology::GroupSettings settings;
  if (now != nullptr) topology::apply_settings(settings, as_change(now->as_object()));
  topology::apply_settings(settings, as_change(wanted.fields));
  return settings;
}

// The sentinels would refuse these too, but only after the steps before had been taken.
Status check_fit(const WantedGroup& wanted, const topology::GroupSettings& settings, std::size_t sentinels) {
  topology::Topology fleet;
  fleet.voters.resize(sentinels);
  topology::Group group{.settings = settings};
  group.nodes.resize(wanted.nodes.size());
  for (const auto& entry : wanted.fields) {
    const topology::GroupSetting& setting = *topology::find_api_setting(entry.key());
    if (setting.check == nullptr) continue;
    const topology::Verdict fits = setting.check(fleet, group);
    if (!fits) return error("group {}: {}", wanted.name, fits.error().reason);
  }
  return {};
}

class Planner {
 public:
  Planner(const FleetFile& wanted, const PresentFleet& present) : wanted_(wanted), present_(present) {}

  Result<std::vector<Step>> plan(bool prune) {
    for (const WantedGroup& group : wanted_.groups) TRY(plan_group(group));
    if (prune) delete_unlisted("clusters", "cluster", wanted_.clusters);
    for (const WantedCluster& cluster : wanted_.clusters) TRY(plan_cluster(cluster));
    if (prune) delete_unlisted("groups", "group", wanted_.groups);
    return std::move(steps_);
  }

 private:
  const json::value* present(std::string_view collection, const std::string& name) const {
    return find_by(present_.topology.at(collection), "name", name);
  }

  // Yields the step, or null if nothing differs.
  Step* patch(const std::string& what, const std::string& path, const json::object& wanted, const json::value* now) {
    json::object changed;
    std::string words;
    for (const auto& entry : wanted) {
      // An older daemon shows fewer settings, and says so when it is asked to change one that it lacks.
      const json::value* held = now != nullptr ? now->as_object().if_contains(entry.key()) : nullptr;
      if (held != nullptr && *held == entry.value()) continue;
      changed[entry.key()] = entry.value();
      words += fmt::format("{} {} {}{}", words.empty() ? ":" : ",", std::string_view(entry.key()),
                           held != nullptr ? text_of(*held) + " -> " : "", text_of(entry.value()));
    }
    if (changed.empty()) return nullptr;
    const bool weakens = changed.contains("durability") && changed.at("durability") == "async";
    steps_.push_back({.description = fmt::format("~ {}{}", what, words),
                      .request = {"PATCH", path, changed},
                      .can_lose_data = weakens});
    return &steps_.back();
  }

  // A change of down_after_ms or durability alters other settings, so the plan names those and the request pins them.
  void patch_group(const WantedGroup& group, const json::value& now, const topology::GroupSettings& future) {
    json::object wanted = group.fields;
    for (const std::string_view name : {"detection", "reads"}) {
      if (now.as_object().contains(name)) wanted[name] = topology::find_api_setting(name)->member.get(future);
    }
    Step* step = patch("group " + group.name, path_to("/groups", group.name), wanted, &now);
    if (step == nullptr || !wanted.contains("detection")) return;
    json::object& body = step->request.body;
    const bool is_hasty = future.durability == topology::Durability::kAsync && wanted.at("detection") == "adaptive";
    if (is_hasty && (body.contains("detection") || body.contains("durability"))) {
      step->description += " (in an async group, a wrong suspicion can lose writes)";
    }
    if (body.contains("down_after_ms") || body.contains("durability")) body["detection"] = wanted.at("detection");
  }

  Status plan_group(const WantedGroup& group) {
    const json::value* now = present("groups", group.name);
    const topology::GroupSettings future = future_settings(group, now);
    TRY(check_fit(group, future, present_.topology.at("sentinels").as_array().size()));
    const std::string path = path_to("/groups", group.name);
    std::vector<std::string> addresses;
    for (const WantedNode& node : group.nodes) addresses.push_back(node.address);
    const auto present_node = [&](const std::string& address) {
      return now != nullptr ? find_by(now->at("nodes"), "address", address) : nullptr;
    };

    json::object later;
    if (now == nullptr) {
      json::object body = group.fields;
      for (const topology::GroupSetting& setting : topology::group_settings()) {
        if (setting.scope != topology::GroupSetting::Scope::kChangeOnly || !body.contains(setting.name)) continue;
        later[setting.name] = body[setting.name];
        body.erase(setting.name);
      }
      body["name"] = group.name;
      body["nodes"] = json::array(addresses.begin(), addresses.end());
      std::string words =
          fmt::format("+ group {} of {} nodes, with {} as its primary", group.name, addresses.size(), addresses[0]);
      const json::object settings = TRY(changed_settings("group " + group.name, group.settings, nullptr));
      if (!settings.empty()) {
        body["settings"] = settings;
        words += ": " + spell_settings(settings);
      }
      steps_.push_back({words, {"POST", "/groups", body}});
    } else {
      // First, since a newcomer may hold the data only with them.
      TRY(plan_settings("group " + group.name, path, group.settings, settings_in(present_.settings, group.name)));
    }
    for (const WantedNode& node : group.nodes) {
      if (now != nullptr && present_node(node.address) == nullptr) {
        steps_.push_back({fmt::format("+ node {} in group {}", node.address, group.name),
                          {"POST", path + "/nodes", {{"address", node.address}}}});
      }
      patch("node " + node.address, path_to("/nodes", node.address), node.fields, present_node(node.address));
    }
    if (now == nullptr) {
      patch("group " + group.name, path, later, nullptr);
      return {};
    }
    patch_group(group, *now, future);
    return plan_removals(group, *now, addresses);
  }

  Status plan_settings(const std::string& what, const std::string& path, const WantedSettings& wanted,
                       const json::value* now) {
    const json::object changed = TRY(changed_settings(what, wanted, now));
    if (changed.empty()) return {};
    steps_.push_back({fmt::format("~ settings of {}: {}", what, spell_settings(changed)),
                      {"PATCH", path + "/settings", {{"settings", changed}}}});
    return {};
  }

  // Nothing leaves until every node that stays is in sync.
  Status plan_removals(const WantedGroup& group, const json::value& now, const std::vector<std::string>& staying) {
    const std::string path = path_to("/groups", group.name);
    if (!lists(staying, field(now, "primary"))) {
      const std::optional<std::string> successor = future_successor(group, now);
      if (!successor) return error("group {}: none of its nodes may be the primary", group.name);
      steps_.push_back({fmt::format("~ group {}: switch over to {}", group.name, *successor),
                        {"POST", path + "/switchover", {{"to", *successor}}},
                        group.name,
                        staying});
    }
    for (const json::value& node : now.at("nodes").as_array()) {
      const std::string address = field(node, "address");
      if (lists(staying, address)) continue;
      steps_.push_back({fmt::format("- node {} from group {}", address, group.name),
                        {"DELETE", path_to(path + "/nodes", address)},
                        group.name,
                        staying});
    }
    return {};
  }

  Status plan_cluster(const WantedCluster& cluster) {
    for (const std::string& group : cluster.groups) {
      const auto described = std::ranges::find(wanted_.groups, group, &WantedGroup::name);
      if (described == wanted_.groups.end()) {
        return error("cluster {} names group {}, which the file does not describe", cluster.name, group);
      }
      for (const auto& [name, value] : described->settings) {
        if (!value || !cluster.settings.contains(name)) continue;
        return error("{} is given for both cluster {} and its group {}", name, cluster.name, group);
      }
    }
    const json::value* now = present("clusters", cluster.name);
    const std::string path = path_to("/clusters", cluster.name);
    bool lopsided = cluster.groups.size() > 1 && now == nullptr;
    if (now == nullptr) {
      const json::array groups(cluster.groups.begin(), cluster.groups.end());
      steps_.push_back({fmt::format("+ cluster {} of {} groups", cluster.name, groups.size()),
                        {"POST", "/clusters", {{"name", cluster.name}, {"groups", groups}}}});
    }
    TRY(plan_settings("cluster " + cluster.name, path, cluster.settings,
                      settings_in(present_.cluster_settings, cluster.name)));
    if (now != nullptr) {
      std::vector<std::string> members;
      for (const json::value& group : now->at("groups").as_array()) members.push_back(text_of(group));
      for (const std::string& group : cluster.groups) {
        lopsided = lopsided || find_by(now->at("slots"), "group", group) == nullptr;
        if (lists(members, group)) continue;
        steps_.push_back({fmt::format("+ group {} in cluster {}", group, cluster.name),
                          {"POST", path + "/groups", {{"group", group}}}});
      }
      for (const std::string& group : members) {
        if (lists(cluster.groups, group)) continue;
        steps_.push_back({fmt::format("- group {} from cluster {}, after moving its slots", group, cluster.name),
                          {"DELETE", path_to(path + "/groups", group) + (cluster.force ? "?force=true" : "")}});
      }
    }
    if (lopsided)
      steps_.push_back({fmt::format("~ cluster {}: share the slots evenly", cluster.name),
                        {"POST", path + "/rebalance", cluster.force ? json::object{{"force", true}} : json::object()}});
    return {};
  }

  template <typename Wanted>
  void delete_unlisted(std::string_view collection, std::string_view noun, const std::vector<Wanted>& wanted) {
    for (const json::value& item : present_.topology.at(collection).as_array()) {
      const std::string name = field(item, "name");
      if (std::ranges::find(wanted, name, &Wanted::name) != wanted.end()) continue;
      steps_.push_back({fmt::format("- {} {}", noun, name), {"DELETE", path_to(fmt::format("/{}", collection), name)}});
    }
  }

  const FleetFile& wanted_;
  const PresentFleet& present_;
  std::vector<Step> steps_;
};

}  // namespace

Result<std::vector<Step>> plan_steps(const FleetFile& wanted, const PresentFleet& present, bool prune) {
  return Planner(wanted, present).plan(prune);
}

}  // namespace redoubt::cli
