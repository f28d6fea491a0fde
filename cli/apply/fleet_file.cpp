#include "cli/apply/fleet_file.h"

#include <yaml-cpp/yaml.h>

#include <boost/json/value.hpp>
#include <set>

#include "common/base/text.h"
#include "common/config/yaml_text.h"
#include "common/net/address.h"
#include "common/topology/setting_table.h"

namespace redoubt::cli {

namespace {

using topology::SettingType;
using Entries = std::vector<std::pair<std::string, YAML::Node>>;

std::string normal_key(const YAML::Node& key, char joiner) {
  std::string name = to_lower(key.Scalar());
  for (char& c : name) c = c == '-' || c == '_' ? joiner : c;
  return name;
}

std::string group_keys() {
  std::string keys = "name, nodes";
  for (const topology::GroupSetting& setting : topology::group_settings()) {
    if (setting.is_in_api()) keys += fmt::format(", {}", setting.name);
  }
  return keys + " and settings";
}

class Reader {
 public:
  explicit Reader(std::string_view path) : path_(path) {}

  Result<FleetFile> read(const YAML::Node& document) {
    FleetFile file;
    for (const auto& [key, value] : TRY(entries(document, "the file"))) {
      if (key != "groups" && key != "clusters") return unknown(value, key, "groups and clusters");
      for (const YAML::Node& item : TRY(items(value, key))) {
        if (key == "groups") file.groups.push_back(TRY(group(item)));
        if (key == "clusters") file.clusters.push_back(TRY(cluster(item)));
      }
    }
    return file;
  }

 private:
  Error fault(const YAML::Node& node, std::string_view what) const {
    return error("{}:{}: {}", path_, std::max(0, node.Mark().line) + 1, what);
  }

  Error unknown(const YAML::Node& node, std::string_view key, std::string_view known) const {
    return fault(node, fmt::format("unknown key '{}'; the keys here are {}", key, known));
  }

  Result<Entries> entries(const YAML::Node& node, std::string_view what, char joiner = '_') const {
    if (!node.IsMap()) return fault(node, fmt::format("{} must be lines like `name: value`", what));
    Entries found;
    std::set<std::string> seen;
    for (const auto& entry : node) {
      found.emplace_back(normal_key(entry.first, joiner), entry.second);
      if (!seen.insert(found.back().first).second)
        return fault(entry.first, fmt::format("'{}' is given twice", found.back().first));
    }
    return found;
  }

  Result<std::vector<YAML::Node>> items(const YAML::Node& node, std::string_view key) const {
    if (!node.IsSequence() && !node.IsNull()) return fault(node, fmt::format("{} must be a list", key));
    return std::vector<YAML::Node>(node.begin(), node.end());
  }

  Result<std::string> scalar(const YAML::Node& node, std::string_view key) const {
    if (!node.IsScalar()) return fault(node, fmt::format("{} must be one plain value", key));
    return node.Scalar();
  }

  Result<std::string> unique(const YAML::Node& node, std::string_view kind, std::string name) {
    if (!taken_.emplace(kind, name).second) return fault(node, fmt::format("{} {} is listed twice", kind, name));
    return name;
  }

  Result<boost::json::value> field(const YAML::Node& node, const std::string& key, const SettingType& type) const {
    const std::string text = TRY(scalar(node, key));
    switch (type.kind) {
      case SettingType::Kind::kBoolean:
        if (bool on = false; YAML::convert<bool>::decode(node, on)) return boost::json::value(on);
        return fault(node, fmt::format("{} must be true or false", key));
      case SettingType::Kind::kInteger:
      case SettingType::Kind::kChoice:
      case SettingType::Kind::kText:
        break;
    }
    Result<boost::json::value> value = type.parse(text);
    if (!value) return fault(node, fmt::format("{} {}", key, value.error().message));
    return value;
  }

  Result<std::string> address(const YAML::Node& node) {
    const Result<net::Address> parsed = net::parse_address(TRY(scalar(node, "address")));
    if (!parsed) return fault(node, parsed.error().message);
    return unique(node, "node", net::to_string(*parsed));
  }

  Result<WantedNode> member(const YAML::Node& node) {
    if (node.IsScalar()) return WantedNode{TRY(address(node))};
    WantedNode wanted;
    for (const auto& [key, value] : TRY(entries(node, "a node"))) {
      if (key == "address") {
        wanted.address = TRY(address(value));
      } else if (key == "priority") {
        wanted.fields[key] = TRY(field(value, key, {SettingType::Kind::kInteger}));
      } else if (key == "maintenance") {
        wanted.fields[key] = TRY(field(value, key, {SettingType::Kind::kBoolean}));
      } else {
        return unknown(value, key, "address, priority and maintenance");
      }
    }
    if (wanted.address.empty()) return fault(node, "a node needs an address");
    return wanted;
  }

  Result<WantedSettings> settings(const YAML::Node& node) const {
    WantedSettings wanted;
    for (const auto& [name, value] : TRY(entries(node, "settings", '-'))) {
      wanted[name] = std::nullopt;
      if (!value.IsNull()) wanted[name] = TRY(scalar(value, name));
    }
    return wanted;
  }

  Result<WantedGroup> group(const YAML::Node& node) {
    WantedGroup wanted;
    for (const auto& [key, value] : TRY(entries(node, "a group"))) {
      if (key == "name") {
        wanted.name = TRY(unique(value, "group", TRY(scalar(value, key))));
      } else if (key == "nodes") {
        for (const YAML::Node& item : TRY(items(value, key))) wanted.nodes.push_back(TRY(member(item)));
      } else if (key == "settings") {
        wanted.settings = TRY(settings(value));
      } else if (const topology::GroupSetting* setting = topology::find_api_setting(key)) {
        wanted.fields[key] = TRY(field(value, key, setting->type));
        if (const Status fits = setting->check_range(wanted.fields[key]); !fits)
          return fault(value, fits.error().message);
      } else {
        return unknown(value, key, group_keys());
      }
    }
    if (wanted.name.empty() || wanted.nodes.empty()) return fault(node, "a group needs a name and nodes");
    return wanted;
  }

  Result<WantedCluster> cluster(const YAML::Node& node) {
    WantedCluster wanted;
    for (const auto& [key, value] : TRY(entries(node, "a cluster"))) {
      if (key == "name") {
        wanted.name = TRY(unique(value, "cluster", TRY(scalar(value, key))));
      } else if (key == "groups") {
        for (const YAML::Node& item : TRY(items(value, key))) {
          wanted.groups.push_back(TRY(unique(item, "the cluster member", TRY(scalar(item, "a group's name")))));
        }
      } else if (key == "settings") {
        wanted.settings = TRY(settings(value));
      } else if (key == "force") {
        if (!YAML::convert<bool>::decode(value, wanted.force)) return fault(value, "force must be true or false");
      } else {
        return unknown(value, key, "name, groups, settings and force");
      }
    }
    if (wanted.name.empty() || wanted.groups.empty()) return fault(node, "a cluster needs a name and groups");
    return wanted;
  }

  std::string_view path_;
  std::set<std::pair<std::string_view, std::string>> taken_;
};

}  // namespace

Result<FleetFile> parse_fleet_file(const std::string& text, std::string_view path) {
  const std::string lines = config::with_line_feeds(text);
  try {
    std::vector<YAML::Node> documents;
    for (const YAML::Node& document : YAML::LoadAll(lines)) {
      if (!document.IsNull()) documents.push_back(document);
    }
    if (documents.size() != 1) return error("{}: expected one YAML document, with groups and clusters", path);
    return Reader(path).read(documents.front());
  } catch (const YAML::Exception& failure) {
    return error("{}:{}: {}{}", path, failure.mark.line + 1, failure.msg, config::yaml_hint(lines));
  }
}

}  // namespace redoubt::cli
