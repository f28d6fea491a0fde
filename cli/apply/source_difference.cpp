#include "cli/apply/source_difference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/apply/sizes.h"
#include "cli/commands/node_settings.h"

namespace redoubt::cli {

namespace {

// A group or cluster of the file.
struct SourceEntry {
  std::string kind;
  std::string name;
  const json::object& source;
  const json::value* now;
  std::size_t cluster_groups = 0;

  std::string what() const { return kind + " " + name; }
};

SourceEntry entry_for(const WantedGroup& group, const PresentFleet& present) {
  return {"group", group.name, group.source, present.group(group.name)};
}

SourceEntry entry_for(const WantedCluster& cluster, const PresentFleet& present) {
  return {"cluster", cluster.name, cluster.source, present.cluster(cluster.name), cluster.groups.size()};
}

// A cluster's groups say how it follows. An older daemon does not.
const json::value* following_of(const json::value& now, const PresentFleet& present) {
  const json::value* groups = now.as_object().if_contains("groups");
  if (groups == nullptr) return now.as_object().if_contains("following");
  for (const std::string& name : texts_in(*groups)) {
    if (const json::value* following = following_of(*present.group(name), present)) return following;
  }
  return nullptr;
}

// Why its source cannot be changed now, if it cannot.
std::optional<std::string_view> why_source_is_fixed(const json::value& now, const PresentFleet& present) {
  const json::value* following = following_of(now, present);
  if (following == nullptr) return std::nullopt;
  if (!following->at("replaces").is_null()) return "is to replace a stock group";
  const json::value& state = following->at("state");
  if (state == "cutting_over" || state == "handing_back" || state == "held") return "is changing sides with its source";
  return std::nullopt;
}

std::string spell_source(const json::object& source) {
  if (source.contains("address")) return text_of(source.at("address"));
  std::vector<std::string> sentinels = texts_in(source.at("sentinels"));
  std::ranges::sort(sentinels);
  return fmt::format("{} at the sentinels {}", text_of(source.at("name")), fmt::join(sentinels, ","));
}

// The daemon takes an address that it cannot log in to, and a later run could not tell that the login is wrong.
Rehearsal inspection_of(const json::object& source, std::size_t cluster_groups) {
  const auto judge = [cluster_groups](const json::value& found) -> Result<std::vector<std::string>> {
    const std::size_t shards = found.at("shards").as_array().size();
    const bool is_for_cluster = cluster_groups != 0;
    if (is_for_cluster && !has_flag(found, "is_cluster")) return error("its source is not a cluster");
    if (is_for_cluster && shards > cluster_groups)
      return error("its source has {} shards, and each needs a group", shards);
    return texts_in(found.at("obstacles"));
  };
  return {.request = {"POST", "/sources/inspection", {{"source", source}}}, .judge = judge};
}

std::optional<Step> source_step(const SourceEntry& entry, const PresentFleet& present) {
  if (entry.source.empty() || !follows(entry.now) || why_source_is_fixed(*entry.now, present)) return std::nullopt;
  const json::object held = source_of(*entry.now, present);
  json::object next = entry.source;
  // The daemon moves the address with the source's failovers, so the file's may be that of a dead server.
  if (next.contains("address") && held.contains("address")) next["address"] = held.at("address");
  std::vector<std::string> changes;
  if (spell_source(held) != spell_source(next)) changes.push_back(spell_source(held) + " -> " + spell_source(next));
  for (const auto& [key, unset] : {std::pair<const char*, json::value>("users", "default"), {"leave_behind", false}}) {
    const json::value was = held.contains(key) ? held.at(key) : unset;
    if (!next.contains(key) && held.contains(key)) next[key] = was;
    if (next.contains(key) && next.at(key) != was) {
      changes.push_back(fmt::format("{} {} -> {}", key, text_of(was), text_of(next.at(key))));
    }
  }
  if (changes.empty()) return std::nullopt;
  // Without force, so it is refused if a cut-over comes first.
  Step step = rehearsed(fmt::format("~ source of {}: {}", entry.what(), fmt::join(changes, ", ")),
                        {"PUT", path_to("/" + entry.kind + "s", entry.name, "/source"), {{"source", next}}},
                        /*is_early=*/entry.cluster_groups != 0);
  step.rehearsals.push_back(inspection_of(next, entry.cluster_groups));
  step.notes.emplace_back("If that source has other data, a new copy replaces this one.");
  return step;
}

std::optional<std::string> remark_on_source(const SourceEntry& entry, const PresentFleet& present) {
  if (entry.now == nullptr) return std::nullopt;
  const std::string follow = fmt::format("`redoubt {} follow`", entry.kind);
  if (!follows(entry.now)) {
    if (entry.source.empty()) return std::nullopt;
    return fmt::format("{} takes writes, so its source in the file is ignored. Only {} makes it a follower.",
                       entry.what(), follow);
  }
  const std::string address = field(*entry.now, "source");
  if (entry.source.empty()) {
    return fmt::format(
        "{} goes on copying {}, though the file gives it no source. Only `redoubt {} cutover` ends that.", entry.what(),
        address, entry.kind);
  }
  if (const auto why = why_source_is_fixed(*entry.now, present)) {
    return fmt::format("{} {}, so its source is left as it is.", entry.what(), *why);
  }
  const json::value* named = entry.source.if_contains("address");
  if (named == nullptr || text_of(*named) == address || !source_of(*entry.now, present).contains("address")) {
    return std::nullopt;
  }
  return fmt::format("{} finds its source at {}, and the file says {}. If that is another source, use {}.",
                     entry.what(), address, text_of(*named), follow);
}

void defer_to_source(const SourceEntry& entry, WantedSettings& settings, const json::value* held,
                     std::vector<std::string>& remarks) {
  if (!follows(entry.now)) return;
  const json::object* stored = held != nullptr ? stored_in(*held) : nullptr;
  std::erase_if(settings, [&](const auto& setting) {
    const auto& [name, value] = setting;
    if (value || !is_copied_setting(name) || stored == nullptr || !stored->contains(name)) return false;
    remarks.push_back(fmt::format("{} keeps {} while it follows, since it would copy it again.", entry.what(), name));
    return true;
  });
}

// The groups that the file would drain stay, and so are not pruned either.
std::optional<std::string> remark_on_slots(const WantedCluster& cluster, const json::value& now) {
  const auto is_leaving = [&](const std::string& group) { return std::ranges::count(cluster.groups, group) == 0; };
  const auto is_idle = [&](const std::string& group) { return find_by(now.at("slots"), "group", group) == nullptr; };
  if (std::ranges::none_of(texts_in(now.at("groups")), is_leaving) &&
      !(cluster.rebalance && std::ranges::any_of(cluster.groups, is_idle))) {
    return std::nullopt;
  }
  return fmt::format("cluster {} is neither rebalanced nor drained while it follows: its slots lie as its source's do.",
                     cluster.name);
}

}  // namespace

bool follows(const json::value* now) { return now != nullptr && now->as_object().contains("source"); }

json::object source_of(const json::value& now, const PresentFleet& present) {
  if (!follows(&now)) return {};
  json::object source{{"address", now.at("source")}};
  const json::value* following = following_of(now, present);
  if (following == nullptr) return source;
  if (!following->at("replaces").is_null()) return {};
  if (!following->at("sentinels").as_array().empty()) {
    source = {{"sentinels", following->at("sentinels")}, {"name", following->at("name")}};
  }
  if (!following->at("users").is_null()) source["users"] = following->at("users");
  if (has_flag(*following, "leave_behind")) source["leave_behind"] = true;
  return source;
}

bool is_copied_setting(std::string_view name) {
  return name == "maxmemory" || name == "maxmemory-policy" || name == "notify-keyspace-events";
}

void begin_following(Step& creation, const json::object& source, std::size_t cluster_groups) {
  if (source.empty()) return;
  creation.request.body["source"] = source;
  creation.notes.push_back(fmt::format("It copies {}, and takes no writes until its cut-over.", spell_source(source)));
  creation.rehearsals.push_back(inspection_of(source, cluster_groups));
}

Status check_sources(const FleetFile& wanted, const PresentFleet& present) {
  const auto is_ours = [&](const std::string& address) {
    return find_by(present.topology.at("sentinels"), "address", address) != nullptr;
  };
  for (const WantedGroup& group : wanted.groups) {
    if (group.source.empty()) continue;
    if (const WantedCluster* cluster = cluster_listing(wanted, group.name)) {
      return error("group {} is in cluster {}, so give the source to the cluster", group.name, cluster->name);
    }
    // Such a group changes its name at the cut-over, so the next run would make it again.
    const json::value* sentinels = group.source.if_contains("sentinels");
    if (present.group(group.name) == nullptr && sentinels != nullptr &&
        std::ranges::any_of(texts_in(*sentinels), is_ours)) {
      return error("group {}: its source's sentinels are this fleet's own; `redoubt import` replaces a stock group",
                   group.name);
    }
  }
  return {};
}

Steps plan_sources(const FleetFile& wanted, const PresentFleet& present) {
  Steps steps;
  const auto plan = [&](const auto& item) {
    if (auto step = source_step(entry_for(item, present), present)) steps.push_back(std::move(*step));
  };
  std::ranges::for_each(wanted.groups, plan);
  std::ranges::for_each(wanted.clusters, plan);
  return steps;
}

std::vector<std::string> defer_to_sources(FleetFile& wanted, const PresentFleet& present) {
  std::vector<std::string> remarks;
  const auto add = [&](const std::optional<std::string>& remark) {
    if (remark) remarks.push_back(*remark);
  };
  for (WantedGroup& group : wanted.groups) {
    const SourceEntry entry = entry_for(group, present);
    if (entry.now == nullptr || !entry.now->at("cluster").is_null()) continue;
    add(remark_on_source(entry, present));
    defer_to_source(entry, group.settings, present.settings_of_group(group.name), remarks);
  }
  for (WantedCluster& cluster : wanted.clusters) {
    const SourceEntry entry = entry_for(cluster, present);
    add(remark_on_source(entry, present));
    defer_to_source(entry, cluster.settings, present.settings_of_cluster(cluster.name), remarks);
    if (follows(entry.now)) add(remark_on_slots(cluster, *entry.now));
  }
  return remarks;
}

}  // namespace redoubt::cli
