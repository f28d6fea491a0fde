#include "cli/apply/group_difference.h"

#include <algorithm>
#include <climits>
#include <functional>

#include "cli/apply/settings_difference.h"
#include "cli/apply/source_difference.h"
#include "common/topology/promotion.h"
#include "common/topology/setting_table.h"

namespace redoubt::cli {

namespace {

using Addresses = std::vector<std::string>;

// The address of the best target for a switchover, once the file's nodes have their settings and are in sync.
std::optional<std::string> future_successor(const WantedGroup& wanted, const json::value& now,
                                            const std::string& primary_zone) {
  // The primary is a stand-in for whichever node is to leave.
  topology::Group group;
  group.nodes.push_back({.id = {"leaving"}});
  group.primary = group.nodes[0].member();
  group.settings.primary_zone = primary_zone;
  for (const WantedNode& listed : wanted.nodes) {
    const json::value* known = find_by(now.at("nodes"), "address", listed.address);
    const auto setting = [&](std::string_view name, const json::value& otherwise) {
      return listed.fields.contains(name) ? listed.fields.at(name) : known != nullptr ? known->at(name) : otherwise;
    };
    const std::int64_t priority = setting("priority", topology::kDefaultPriority).as_int64();
    group.nodes.push_back({.id = {listed.address},
                           .priority = static_cast<int>(std::clamp<std::int64_t>(priority, INT_MIN, INT_MAX)),
                           .maintenance = setting("maintenance", false).as_bool()});
    const json::value* zone = known != nullptr ? known->as_object().if_contains("zone") : nullptr;
    if (zone != nullptr && zone->is_string()) group.nodes.back().site = topology::Site{.zone = text_of(*zone)};
    group.in_sync.push_back(group.nodes.back().member());
  }
  const std::vector<topology::NodeCondition> all_well(group.nodes.size());
  const auto ranking = topology::rank_successors(group, all_well, topology::Occasion::kSwitchover);
  return !ranking.empty() && ranking.front().is_eligible() ? std::optional(ranking.front().node->id.text)
                                                           : std::nullopt;
}

// The daemon would judge these by today's numbers of nodes and sentinels. check_fit() judges them by the file's.
void leave_out_counts(json::object& body) {
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    if (setting.in_force != nullptr) body.erase(setting.name);
  }
}

class GroupPlanner {
 public:
  GroupPlanner(const WantedGroup& wanted, const PresentFleet& present, const Surroundings& surroundings)
      : wanted_(wanted), present_(present), surroundings_(surroundings), now_(present.group(wanted.name)) {
    if (now_ != nullptr) before_ = group_settings_of(*now_, present.sentinel_count());
    after_ = before_;
    topology::apply_settings(after_, as_change(wanted.fields));
    for (const WantedNode& node : wanted.nodes) listed_.push_back(node.address);
  }

  Result<Steps> plan() {
    const Status fits = check_fit(after_, listed_.size(), surroundings_.sentinels);
    if (!fits) return error("{}: {}", what_, fits.error().message);
    const json::value* held = present_.settings_of_group(wanted_.name);
    settings_ = TRY(changed_settings(what_, wanted_.settings, {held}));
    if (now_ == nullptr) {
      create();
      return std::move(steps_);
    }
    // First, since a newcomer may hold the data only with them.
    if (!settings_.settings.empty()) steps_.push_back(settings_step(what_, path_, settings_, held));
    TRY(change_members());
    return std::move(steps_);
  }

 private:
  const json::value* member(const std::string& address) const {
    return now_ != nullptr ? find_by(now_->at("nodes"), "address", address) : nullptr;
  }
  bool is_listed(const std::string& address) const { return std::ranges::count(listed_, address) > 0; }
  bool is_down(const std::string& address) const {
    return member(address) != nullptr && member(address)->at("state") == "down";
  }
  std::size_t min_in_sync(const topology::GroupSettings& settings, std::size_t nodes) const {
    return value_in_force("min_in_sync", settings, nodes, surroundings_.sentinels).to_number<std::size_t>();
  }

  // An empty node that another group gives up can join this one, though not yet.
  bool is_taken_but_empty(const std::string& address) const {
    return std::ranges::count(surroundings_.released, address) > 0;
  }

  void patch_node(const WantedNode& node) {
    auto step = patch_step("node " + node.address, path_to("/nodes", node.address), node.fields, member(node.address));
    if (step) steps_.push_back(std::move(*step));
  }

  void create() {
    json::object body = wanted_.fields;
    json::object later;
    for (const topology::GroupSetting& setting : topology::group_settings()) {
      if (setting.scope != topology::GroupSetting::Scope::kChangeOnly || !body.contains(setting.name)) continue;
      later[setting.name] = body[setting.name];
      body.erase(setting.name);
    }
    body["name"] = wanted_.name;
    body["nodes"] = json::array(listed_.begin(), listed_.end());
    std::string words = fmt::format("+ {} of {} nodes, with {} as its primary", what_, listed_.size(), listed_[0]);
    if (!settings_.settings.empty()) {
      body["settings"] = settings_.settings;
      words += ": " + settings_.words;
    }
    const bool is_early = std::ranges::any_of(listed_, [&](const auto& each) { return is_taken_but_empty(each); });
    Step& step = steps_.emplace_back(rehearsed(words, {"POST", "/groups", body}, is_early));
    step.notes = surroundings_.reasons;
    json::object& rehearsal = step.rehearsals[0].request.body;
    leave_out_counts(rehearsal);
    json::object all = surroundings_.later_settings;
    for (const auto& entry : settings_.settings) all[entry.key()] = entry.value();
    if (!all.empty()) rehearsal["settings"] = all;
    if (!wanted_.source.empty()) rehearsal["source"] = wanted_.source;
    begin_following(step, wanted_.source);

    for (const WantedNode& node : wanted_.nodes) patch_node(node);
    if (auto patch = patch_step(what_, path_, later, nullptr)) steps_.push_back(std::move(*patch));
  }

  Status change_members() {
    Addresses leaving;
    for (const json::value& node : now_->at("nodes").as_array()) {
      const std::string address = field(node, "address");
      if (!is_listed(address)) leaving.push_back(address);
      if (is_listed(address) && !is_down(address)) holders_.push_back(address);
    }
    count_ = size_of(*now_);
    const bool gains = std::ranges::any_of(listed_, [&](const auto& each) { return member(each) == nullptr; });
    if (!leaving.empty()) TRY(check_departures(leaving));
    const std::size_t first_step = steps_.size();

    // A newcomer beside a dead node would raise min_in_sync, and writes would stop until it had its copy.
    const auto dead = std::ranges::find_if(leaving, [&](const auto& each) { return is_down(each); });
    if (gains && dead != leaving.end() && !holders_.empty() && before_.min_in_sync == 0 && growth_needs_more() &&
        min_in_sync(before_, count_ - 1) == min_in_sync(before_, count_) && can_fail_over()) {
      remove(*dead, "");
      leaving.erase(dead);
    }
    for (const WantedNode& node : wanted_.nodes) {
      if (member(node.address) == nullptr) add(node.address);
      patch_node(node);
    }
    patch_settings();
    if (!leaving.empty()) TRY(remove_all(leaving));
    if (steps_.size() > first_step) annotate(steps_.back());
    return {};
  }

  bool growth_needs_more() const { return min_in_sync(before_, count_ + 1) > min_in_sync(before_, count_); }
  bool can_fail_over() const { return !before_.maintenance || !is_down(field(*now_, "primary")); }

  // Refuses at once what would otherwise wait in vain for nodes to be in sync.
  Status check_departures(const Addresses& leaving) const {
    const std::string primary = field(*now_, "primary");
    const auto is_eligible = [](const json::value& node) {
      const json::value* promotion = node.as_object().if_contains("promotion");
      return promotion == nullptr || has_flag(*promotion, "eligible");
    };
    if (is_down(primary) && (after_.maintenance || std::ranges::none_of(now_->at("nodes").as_array(), is_eligible))) {
      return error("{}: its primary {} is down and {}, so no node can leave yet: see `redoubt doctor`", what_, primary,
                   after_.maintenance ? "the group is in maintenance" : "no replica can take over");
    }
    const auto down = [&](const std::string& address) { return is_down(address); };
    const auto live = static_cast<std::size_t>(std::ranges::count_if(listed_, std::not_fn(down)));
    const std::size_t needed = std::max(min_in_sync(after_, listed_.size()), std::min<std::size_t>(2, listed_.size()));
    if (live >= needed || std::ranges::all_of(leaving, down)) return {};
    return error("{}: {} is down, so too few nodes would be left if {} went", what_,
                 *std::ranges::find_if(listed_, down), *std::ranges::find_if_not(leaving, down));
  }

  void add(const std::string& address) {
    Step step = rehearsed(fmt::format("+ node {} in {}", address, what_),
                          {"POST", path_ + "/nodes", {{"address", address}}}, is_taken_but_empty(address));
    if (!settings_.values().empty()) step.rehearsals[0].request.body["assumed_settings"] = settings_.values();
    if (growth_needs_more() && holders_.size() > 1) step.after = SyncPoint{wanted_.name, holders_};
    steps_.push_back(std::move(step));
    holders_.push_back(address);
    ++count_;
  }

  // A change of down_after_ms or durability alters other settings, so the plan names those and the request pins them.
  void patch_settings() {
    json::object wanted = wanted_.fields;
    json::value held = *now_;
    for (const std::string_view name : {"detection", "reads"}) {
      if (held.as_object().contains(name)) wanted[name] = topology::find_api_setting(name)->member.get(after_);
    }
    // What the file gives must be stored if it is only the default, and that default is about to change.
    for (const auto& entry : wanted_.fields) {
      const json::value* value = held.as_object().if_contains(entry.key());
      if (value == nullptr || *value != entry.value()) continue;
      if (value_in_force(entry.key(), before_, listed_.size(), surroundings_.sentinels) == entry.value()) continue;
      held.as_object().erase(entry.key());
    }
    std::optional<Step> step = patch_step(what_, path_, wanted, &held);
    if (!step) return;
    json::object& body = step->request.body;
    step->can_lose_data = body.contains("durability") && body.at("durability") == "async";
    if (wanted.contains("detection")) {
      const bool is_hasty = after_.durability == topology::Durability::kAsync && wanted.at("detection") == "adaptive";
      if (is_hasty && (body.contains("detection") || body.contains("durability"))) {
        step->description += " (in an async group, a wrong suspicion can lose writes)";
      }
      if (body.contains("down_after_ms") || body.contains("durability")) body["detection"] = wanted.at("detection");
    }
    step->rehearsals[0].request.body = body;
    leave_out_counts(step->rehearsals[0].request.body);
    if (min_in_sync(after_, count_) > min_in_sync(before_, count_)) step->after = SyncPoint{wanted_.name, holders_};
    steps_.push_back(std::move(*step));
  }

  Status remove_all(const Addresses& leaving) {
    WantedGroup live = wanted_;
    std::erase_if(live.nodes, [&](const WantedNode& node) { return is_down(node.address); });
    const std::optional<std::string> successor = future_successor(live, *now_, after_.primary_zone);
    const std::string primary = field(*now_, "primary");
    if (!is_listed(primary)) {
      if (!successor) return error("{}: none of its nodes may be the primary", what_);
      const std::string words = is_down(primary) ? "wait for its failover" : "switch over to " + *successor;
      steps_.push_back({.description = fmt::format("~ {}: {}", what_, words),
                        .after = SyncPoint{wanted_.name, holders_, *successor}});
    }
    for (const std::string& address : leaving) remove(address, successor.value_or(""));
    return {};
  }

  // Nothing leaves until every node that stays is in sync, unless that one is down.
  void remove(const std::string& address, const std::string& successor) {
    Step step = rehearsed(fmt::format("- node {} from {}", address, what_),
                          {"DELETE", path_to(path_ + "/nodes", address)}, /*is_early=*/true);
    step.after = SyncPoint{wanted_.name, holders_, successor};
    const auto is_future_spare = [&](const json::value& node) {
      return std::string_view(node.at("address").as_string()) == address && has_flag(node, "announces");
    };
    if (now_ != nullptr && std::ranges::any_of(now_->at("nodes").as_array(), is_future_spare)) {
      step.notes.emplace_back("It becomes a spare, and its copy of the data is then discarded.");
    }
    steps_.push_back(std::move(step));
    --count_;
  }

  void annotate(Step& last) const {
    last.notes.insert(last.notes.end(), surroundings_.reasons.begin(), surroundings_.reasons.end());
    const std::size_t was = min_in_sync(before_, size_of(*now_));
    const std::size_t will_be = min_in_sync(after_, listed_.size());
    if (was == will_be || after_.min_in_sync != 0 || after_.durability != topology::Durability::kSync) return;
    last.notes.push_back(fmt::format("min_in_sync {} -> {}, the default for a group of {}{}.", was, will_be,
                                     listed_.size(), will_be == 1 ? ": one node alone may then hold a write" : ""));
  }

  const WantedGroup& wanted_;
  const PresentFleet& present_;
  const Surroundings& surroundings_;
  const json::value* now_;  // Null for a group that is yet to be made.
  const std::string what_ = "group " + wanted_.name;
  const std::string path_ = path_to("/groups", wanted_.name);
  topology::GroupSettings before_;
  topology::GroupSettings after_;
  Addresses listed_;
  SettingsChange settings_;
  Addresses holders_;      // After the steps so far: the listed members that are not down.
  std::size_t count_ = 0;  // After the steps so far: the group's size.
  Steps steps_;
};

}  // namespace

Result<Steps> plan_group(const WantedGroup& wanted, const PresentFleet& present, const Surroundings& surroundings) {
  return GroupPlanner(wanted, present, surroundings).plan();
}

}  // namespace redoubt::cli
