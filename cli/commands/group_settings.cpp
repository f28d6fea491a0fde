#include "cli/commands/group_settings.h"

#include <algorithm>
#include <map>

#include "common/topology/setting_table.h"

namespace redoubt::cli {

namespace {

using topology::GroupSetting;

std::string joined_by(char joiner, std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', joiner);
  return words;
}

Option option_for(const GroupSetting& setting) {
  static std::map<std::string_view, std::string> flags;  // An Option only refers to its name.
  const std::string& name = flags.try_emplace(setting.name, "--" + joined_by('-', setting.name)).first->second;
  using Kind = topology::SettingType::Kind;
  switch (setting.type.kind) {
    case Kind::kBoolean:
      return choice(name, {"on", "off"}, setting.help);
    case Kind::kInteger:
      return integer(name, setting.help);
    case Kind::kText:
      return text(name, setting.help);
    case Kind::kChoice:
      break;
  }
  return choice(name, setting.type.choices, setting.help);
}

}  // namespace

std::vector<Option> initial_setting_options() {
  std::vector<Option> options;
  for (const GroupSetting& setting : topology::group_settings()) {
    if (setting.scope == GroupSetting::Scope::kCreateAndChange) options.push_back(option_for(setting));
  }
  return options;
}

std::vector<Option> changed_setting_options() {
  std::vector<Option> options;
  for (const GroupSetting& setting : topology::group_settings()) {
    if (setting.is_in_api()) options.push_back(option_for(setting));
  }
  return options;
}

std::string describe_settings(const json::value& group) {
  constexpr std::string_view kUnit = "_ms";
  std::string text;
  for (const GroupSetting& setting : topology::group_settings()) {
    std::string_view name = setting.name;
    // A group's heading begins with these two, and an older daemon shows fewer settings.
    if (name == "durability" || name == "maintenance" || !group.as_object().contains(name)) continue;
    if (group.at(name) == "") continue;
    const bool is_duration = name.ends_with(kUnit);
    if (is_duration) name.remove_suffix(kUnit.size());
    text += fmt::format(", {} {}{}", joined_by(' ', name), field(group, setting.name), is_duration ? " ms" : "");
  }
  return text;
}

}  // namespace redoubt::cli
