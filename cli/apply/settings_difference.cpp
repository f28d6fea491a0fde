#include "cli/apply/settings_difference.h"

#include <algorithm>
#include <utility>

#include "cli/commands/node_settings.h"
#include "common/base/text.h"
#include "common/config/settings.h"

namespace redoubt::cli {

namespace {

// Whether a node that reports `present` for a setting has been given `wanted`.
bool same_setting(std::string_view name, std::string_view wanted, std::string_view present) {
  // Its letters are a set, which a node reports in an order of its own.
  if (name == "notify-keyspace-events") return std::ranges::is_permutation(wanted, present);
  const std::optional<std::int64_t> bytes = config::parse_bytes(wanted);
  return equals_ignore_case(wanted, present) || (bytes && bytes == parse_integer(present));
}

// How the setting changes, in words that follow its name. Nothing if it does not.
std::optional<std::string> change_of(const std::string& name, const std::optional<std::string>& value,
                                     const SettingsContext& context) {
  if (context.now == nullptr) return value ? std::optional(quote(*value)) : std::nullopt;
  const json::object* stored = stored_in(*context.now);
  const json::value* kept = stored != nullptr ? stored->if_contains(main_name(name)) : nullptr;
  if (!value) return kept != nullptr ? std::optional(quote(text_of(*kept)) + " is removed") : std::nullopt;

  const auto matches = [&](const json::value* present) {
    return present != nullptr && same_setting(name, *value, text_of(*present));
  };
  const bool is_overridden = context.overridden.contains(main_name(name));
  const json::value* live = is_overridden ? kept : context.now->at("settings").as_object().if_contains(name);
  const bool is_uniform = is_overridden || find_by(context.now->at("differences"), "name", name) == nullptr;
  for (const json::value* old : {kept, live}) {
    if (old != nullptr && !matches(old)) return fmt::format("{} -> {}", quote(text_of(*old)), quote(*value));
  }
  if (is_uniform && (stored == nullptr || kept != nullptr) && !context.erased.contains(main_name(name))) {
    return std::nullopt;
  }
  return quote(*value) + " is set on every node";
}

}  // namespace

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

json::object SettingsChange::values() const {
  json::object given;
  for (const auto& entry : settings) {
    if (!entry.value().is_null()) given[entry.key()] = entry.value();
  }
  return given;
}

Result<SettingsChange> changed_settings(const std::string& what, const WantedSettings& wanted,
                                        const SettingsContext& context) {
  SettingsChange change;
  for (const auto& [name, value] : wanted) {
    if (glob_match("*pass*", name) || name.ends_with("auth")) {
      return error("{}: {} is a secret, which belongs in the node's own configuration", what, name);
    }
    if (value && context.now != nullptr) {
      const json::object& live = context.now->at("settings").as_object();
      if (!live.empty() && !live.contains(name)) return error("{}: its nodes have no setting {}", what, name);
    }
    const std::optional<std::string> words = change_of(name, value, context);
    if (!words) continue;
    change.settings[name] = value ? json::value(*value) : json::value();
    change.words += fmt::format("{}{} {}", change.words.empty() ? "" : ", ", name, *words);
  }
  return change;
}

Step settings_step(const std::string& what, const std::string& path, const SettingsChange& change,
                   const json::value* now) {
  Step step = rehearsed(fmt::format("~ settings of {}: {}", what, change.words),
                        {"PATCH", path + "/settings", {{"settings", change.settings}}}, now == nullptr);
  if (const auto caveat = now != nullptr ? why_not_lasting(*now) : std::nullopt) step.notes.push_back(*caveat);
  return step;
}

}  // namespace redoubt::cli
