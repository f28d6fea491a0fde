#include "cli/commands/node_settings.h"

#include "cli/commands/tables.h"

namespace redoubt::cli {

namespace {

json::array unreachable_in(const json::value& shown) {
  const json::value* nodes = shown.as_object().if_contains("unreachable");
  return nodes != nullptr ? nodes->as_array() : json::array();
}

void print_settings(const json::value& shown) {
  for (const auto& setting : shown.at("settings").as_object()) {
    print_line(fmt::format("{} {}", std::string_view(setting.key()), text_of(setting.value())));
  }
  json::array lasting;
  const json::object* stored = stored_in(shown);
  const auto list = [&](const json::object& settings, std::string_view origin) {
    for (const auto& setting : settings) {
      if (&settings != stored && stored->contains(setting.key())) continue;
      lasting.push_back(json::object{{"name", setting.key()}, {"value", setting.value()}, {"origin", origin}});
    }
  };
  if (stored != nullptr) {
    list(*stored, "here");
    list(shown.at("inherited").as_object(), "on the cluster");
  }
  if (!lasting.empty()) {
    print_line();
    print_table(lasting, {{"STORED", "name"}, {"VALUE", "value"}, {"SET", "origin"}});
  }
  if (!shown.at("differences").as_array().empty()) {
    print_line();
    print_table(shown.at("differences").as_array(), {{"DIFFERS ON", "node"}, {"SETTING", "name"}, {"VALUE", "value"}});
  }
  if (const json::array silent = unreachable_in(shown); !silent.empty())
    print_line("No answer from: " + as_words(silent));
}

void print_outcome(const json::value& shown) {
  const json::array silent = unreachable_in(shown);
  const std::optional<std::string> caveat = why_not_lasting(shown);
  print_line(silent.empty() ? "Every node took the settings." : "Every node that is up took the settings.");
  if (!silent.empty()) {
    print_line(fmt::format("{}: {}", caveat ? "These did not" : "These take what is stored when they return",
                           as_words(silent)));
  }
  if (caveat) print_line(*caveat);
}

}  // namespace

const json::object* stored_in(const json::value& shown) {
  const json::value* stored = shown.as_object().if_contains("stored");
  return stored != nullptr ? stored->if_object() : nullptr;
}

std::optional<std::string> why_not_lasting(const json::value& shown) {
  if (stored_in(shown) != nullptr) return std::nullopt;
  return shown.as_object().contains("stored")
             ? "Settings of stock servers are not stored, so a server loses them when it restarts."
             : "This cluster daemon stores no settings, so a node loses them when it restarts. Set them again once the "
               "daemon is upgraded.";
}

Result<json::object, Failure> read_settings(const std::vector<std::string>& pairs) {
  json::object settings;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) return Failure(Exit::kUsage, "a setting is written NAME=VALUE");
    settings[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return settings;
}

Outcome configure_nodes(const Session& session, const std::string& path) {
  json::object settings = TRY(read_settings(session.arguments.texts(kSettings.name)));
  for (const std::string& name : session.arguments.texts(kUnset.name)) {
    if (!settings.emplace(name, nullptr).second) return Failure(Exit::kUsage, name + " is given twice");
  }
  if (settings.empty()) return session.show_get(path, print_settings);
  json::object body = session.fields({kForceSettings});
  const Risk risk = body.empty() ? Risk::kNone : Risk::kDestructive;
  if (session.arguments.has(kUnset.name) && !TRY(session.api.get(path)).as_object().contains("stored")) {
    return Failure(
        Exit::kFailed,
        "this cluster daemon stores no settings, so it can remove none: give the value that you want, or upgrade it");
  }
  body["settings"] = std::move(settings);
  return session.change({"PATCH", path, body}, risk, print_outcome);
}

}  // namespace redoubt::cli
