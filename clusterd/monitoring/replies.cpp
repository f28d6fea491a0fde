#include "clusterd/monitoring/replies.h"

#include "clusterd/access/secrets.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

json::array clients_json(std::string_view client_list) {
  json::array clients;
  for (const std::string_view line : split(client_list, '\n')) {
    std::map<std::string_view, std::string_view> fields;
    for (const std::string_view pair : split(trim(line), ' ')) {
      const std::size_t equals = pair.find('=');
      if (equals != std::string_view::npos) fields.emplace(pair.substr(0, equals), pair.substr(equals + 1));
    }
    if (!fields.contains("id")) continue;
    const auto count = [&](std::string_view name) { return parse_integer(fields[name]).value_or(0); };
    const auto has_flag = [&](char flag) { return fields["flags"].find(flag) != std::string_view::npos; };
    const std::string_view link = has_flag('M') ? "primary" : "replica";
    clients.push_back(
        json::object{{"id", count("id")},
                     {"address", printable(fields["addr"])},
                     {"kind", has_flag('M') || has_flag('S') ? link : "client"},
                     {"name", printable(fields["name"])},
                     {"user", printable(fields["user"])},
                     {"library", printable(trim(fmt::format("{} {}", fields["lib-name"], fields["lib-ver"])))},
                     {"database", count("db")},
                     {"age_seconds", count("age")},
                     {"idle_seconds", count("idle")},
                     {"last_command", printable(fields["cmd"])},
                     {"memory", count("tot-mem")}});
  }
  return clients;
}

json::array slow_commands_json(const resp::Value& slow_log) {
  json::array commands;
  for (const resp::Value& entry : slow_log.items) {
    if (entry.items.size() < 6) continue;
    json::array words;
    for (const resp::Value& word : entry.items[3].items) words.emplace_back(printable(word.text));
    json::object command{{"id", entry.items[0].integer},
                         {"at", entry.items[1].integer * 1000},
                         {"duration_us", entry.items[2].integer},
                         {"client_address", printable(entry.items[4].text)},
                         {"client_name", printable(entry.items[5].text)}};
    command["command"] = std::move(words);
    commands.push_back(std::move(command));
  }
  return commands;
}

std::map<std::string, std::string> read_settings(const resp::Value& pairs) {
  std::map<std::string, std::string> settings;
  for (std::size_t i = 0; i + 1 < pairs.items.size(); i += 2) {
    const std::string& name = pairs.items[i].text;
    if (!names_a_secret(name)) settings[printable(name)] = printable(pairs.items[i + 1].text);
  }
  return settings;
}

}  // namespace redoubt::clusterd
