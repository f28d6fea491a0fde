#include "clusterd/routes/group_settings.h"

#include <ranges>

#include "clusterd/routes/backup_views.h"
#include "common/topology/setting_table.h"

namespace redoubt::clusterd {

namespace {

using topology::GroupSetting;

auto api_settings() { return topology::group_settings() | std::views::filter(&GroupSetting::is_in_api); }

Schema setting_schema(const topology::SettingType& type) {
  using Kind = topology::SettingType::Kind;
  switch (type.kind) {
    case Kind::kBoolean:
      return schema::boolean();
    case Kind::kInteger:
      return schema::integer(type.least, type.most);
    case Kind::kText:
      return schema::text();
    case Kind::kChoice:
      break;
  }
  return schema::choice(type.choices);
}

Field request_field(const GroupSetting& setting) {
  return schema::optional(setting.name, setting_schema(setting.type), setting.help);
}

}  // namespace

Schema initial_settings_schema() {
  Schema body = schema::object({});
  for (const GroupSetting& setting : api_settings()) {
    if (setting.scope == GroupSetting::Scope::kCreateAndChange) body = body.with({request_field(setting)});
  }
  return body;
}

Schema changed_settings_schema() {
  Schema body = schema::object({});
  for (const GroupSetting& setting : api_settings()) body = body.with({request_field(setting)});
  return body.with({backup_request_field()}).named("GroupSettings");
}

Schema with_shown_settings(Schema group) {
  for (const GroupSetting& setting : api_settings()) {
    group = group.with({{setting.name, setting_schema(setting.type), setting.help}});
  }
  return group.with({{"defaults", schema::array(schema::text()),
                      "The settings that were never set, and so follow the number of nodes or sentinels."}});
}

topology::ConfigureGroup read_group_settings(const Call& call, const std::string& name) {
  topology::ConfigureGroup change{.group = name};
  for (const GroupSetting& setting : api_settings()) {
    const json::value* value = call.fields().if_contains(setting.name);
    if (value == nullptr) continue;
    const bool fits = setting.member.put(change, *value);
    REDOUBT_CHECK(fits);  // The route's schema has checked it.
  }
  return change;
}

void show_group_settings(const topology::Topology& topology, const topology::Group& group, json::object& shown) {
  json::array defaults;
  for (const GroupSetting& setting : api_settings()) {
    const json::value& value = shown[setting.name] = setting.shown(topology, group);
    if (setting.in_force != nullptr && value != setting.member.get(group.settings)) defaults.emplace_back(setting.name);
  }
  shown["defaults"] = std::move(defaults);
}

std::string spell_group_settings(const topology::Group& group) {
  json::array values;
  for (const GroupSetting& setting : api_settings()) values.push_back(setting.member.get(group.settings));
  return to_text(values);
}

}  // namespace redoubt::clusterd
