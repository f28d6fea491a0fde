#include "cli/apply/present_fleet.h"

#include <algorithm>

#include "common/topology/setting_table.h"
#include "common/topology/topology.h"

namespace redoubt::cli {

namespace {

// Enough of a topology for the table of settings to judge.
struct Mockup {
  Mockup(const topology::GroupSettings& settings, std::size_t nodes, std::size_t sentinels) {
    fleet.voters.resize(sentinels);
    group.settings = settings;
    group.nodes.resize(nodes);
  }

  topology::Topology fleet;
  topology::Group group;
};

bool follows_fleet(const json::value& group, std::string_view name, std::size_t sentinels) {
  if (const json::value* names = group.as_object().if_contains("defaults")) {
    return std::ranges::count(texts_in(*names), name) > 0;
  }
  return group.at(name) == value_in_force(name, {}, size_of(group), sentinels);
}

}  // namespace

const json::value* PresentFleet::settings_of_group(const std::string& name) const {
  return settings.contains(name) ? &settings.at(name) : nullptr;
}

const json::value* PresentFleet::settings_of_cluster(const std::string& name) const {
  return cluster_settings.contains(name) ? &cluster_settings.at(name) : nullptr;
}

Result<PresentFleet, Failure> read_topology(const Api& api) {
  PresentFleet present;
  present.topology = TRY(api.get("/topology"));
  if (present.topology.at("stale").as_bool()) {
    return Failure(Exit::kUnavailable, "the sentinels have no quorum: " + field(present.topology, "stale_reason"));
  }
  return present;
}

bool has_flag(const json::value& item, std::string_view name) {
  const json::value* value = item.as_object().if_contains(name);
  return value != nullptr && *value == true;
}

std::vector<std::string> texts_in(const json::value& array) {
  std::vector<std::string> texts;
  for (const json::value& item : array.as_array()) texts.push_back(text_of(item));
  return texts;
}

std::size_t size_of(const json::value& group) {
  const json::value* size = group.as_object().if_contains("size");
  return size != nullptr ? size->to_number<std::size_t>() : group.at("nodes").as_array().size();
}

topology::ConfigureGroup as_change(const json::object& fields) {
  topology::ConfigureGroup change;
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    if (const json::value* value = fields.if_contains(setting.name)) setting.member.put(change, *value);
  }
  return change;
}

topology::GroupSettings group_settings_of(const json::value& group, std::size_t sentinels) {
  json::object given;
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    const json::value* value = group.as_object().if_contains(setting.name);
    if (value == nullptr || (setting.in_force != nullptr && follows_fleet(group, setting.name, sentinels))) continue;
    given[setting.name] = *value;
  }
  topology::GroupSettings settings;
  topology::apply_settings(settings, as_change(given));
  return settings;
}

json::object notable_fields(const json::value& group, std::size_t sentinels) {
  const topology::GroupSettings held = group_settings_of(group, sentinels);
  topology::Topology upgraded;
  upgraded.format = topology::kFormatVersion;
  json::object fields;
  // Twice, since giving one setting can change the default of another.
  for (int pass = 0; pass < 2; ++pass) {
    for (const topology::GroupSetting& setting : topology::group_settings()) {
      if (!group.as_object().contains(setting.name) || (pass == 0 && setting.name == "detection")) continue;
      topology::GroupSettings fresh = topology::default_settings(upgraded);
      topology::apply_settings(fresh, as_change(fields));
      if (setting.member.get(fresh) != setting.member.get(held)) fields[setting.name] = group.at(setting.name);
    }
  }
  return fields;
}

json::value value_in_force(std::string_view name, const topology::GroupSettings& settings, std::size_t nodes,
                           std::size_t sentinels) {
  const Mockup mockup(settings, nodes, sentinels);
  return topology::find_api_setting(name)->shown(mockup.fleet, mockup.group);
}

Status check_fit(const topology::GroupSettings& settings, std::size_t nodes, std::size_t sentinels) {
  const Mockup mockup(settings, nodes, sentinels);
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    const topology::Verdict fits =
        setting.check != nullptr ? setting.check(mockup.fleet, mockup.group) : topology::Verdict();
    if (!fits) return Error{fits.error().reason};
  }
  return {};
}

}  // namespace redoubt::cli
