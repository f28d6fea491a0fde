#include "cli/apply/fleet_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <boost/json/value.hpp>
#include <set>
#include <utility>

#include "common/base/text.h"
#include "common/config/yaml_text.h"
#include "common/net/address.h"
#include "common/topology/backup.h"
#include "common/topology/group.h"
#include "common/topology/setting_table.h"

namespace redoubt::cli {

namespace {

using topology::SettingType;
using Entries = std::vector<std::pair<std::string, YAML::Node>>;

constexpr std::size_t kMostShards = 1024;
constexpr int kMostMerges = 64;  // For one map. It also ends a map that merges itself.

std::string normal_key(const YAML::Node& key, char joiner) {
  std::string name = to_lower(key.Scalar());
  for (char& c : name) c = c == '-' || c == '_' ? joiner : c;
  return name;
}

std::string with_group_keys(std::string keys) {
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
      if (key.starts_with("x_")) continue;  // A place for anchors, as in a Compose file.
      if (key != "groups" && key != "clusters" && key != "hosts" && key != "sentinels") {
        return unknown(value, key, "groups, clusters, hosts, sentinels, and any that begins with x-");
      }
      for (const YAML::Node& item : TRY(items(value, key))) {
        if (key == "sentinels") file.sentinels.push_back(TRY(address(item, "sentinel")));
        if (key == "hosts") file.hosts.push_back(TRY(host(item)));
        if (key == "groups") file.groups.push_back(TRY(group(item)));
        if (key == "clusters") file.clusters.push_back(TRY(cluster(item)));
      }
      if (key == "sentinels" && file.sentinels.empty()) return fault(value, "a fleet needs at least one sentinel");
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
    int merges = 0;
    return merged_entries(node, what, joiner, merges);
  }

  // yaml-cpp leaves merge keys to its caller. A map's own keys outrank merged ones, and an earlier merge a later one.
  Result<Entries> merged_entries(const YAML::Node& node, std::string_view what, char joiner, int& merges) const {
    if (!node.IsMap()) return fault(node, fmt::format("{} must be lines like `name: value`", what));
    Entries found;
    std::set<std::string> seen;
    std::vector<YAML::Node> sources;
    for (const auto& entry : node) {
      const std::string key = normal_key(entry.first, joiner);
      if (!seen.insert(key).second) return fault(entry.first, fmt::format("'{}' is given twice", key));
      if (key != "<<") {
        found.emplace_back(key, entry.second);
      } else if (entry.second.IsSequence()) {
        for (const YAML::Node& source : entry.second) sources.push_back(source);
      } else {
        sources.push_back(entry.second);
      }
    }
    for (const YAML::Node& source : sources) {
      if (++merges > kMostMerges) return fault(node, fmt::format("<< merges itself, or over {} maps", kMostMerges));
      for (const auto& entry : TRY(merged_entries(source, "what << merges", joiner, merges))) {
        if (seen.insert(entry.first).second) found.push_back(entry);
      }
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

  Result<bool> flag(const YAML::Node& node, const std::string& key) const {
    return TRY(field(node, key, {SettingType::Kind::kBoolean})).as_bool();
  }

  Result<std::size_t> count(const YAML::Node& node, std::string_view key, std::size_t most) const {
    const std::int64_t number = parse_integer(TRY(scalar(node, key))).value_or(0);
    if (number < 1 || std::cmp_greater(number, most)) {
      return fault(node, fmt::format("{} must be a whole number from 1 to {}", key, most));
    }
    return static_cast<std::size_t>(number);
  }

  Result<boost::json::value> group_setting(const YAML::Node& node, const topology::GroupSetting& setting) const {
    const boost::json::value value = TRY(field(node, std::string(setting.name), setting.type));
    if (const Status fits = setting.check_range(value); !fits) return fault(node, fits.error().message);
    return value;
  }

  Result<std::string> address(const YAML::Node& node, std::string_view kind = "node") {
    const Result<net::Address> parsed = net::parse_address(TRY(scalar(node, "address")));
    if (!parsed) return fault(node, parsed.error().message);
    return unique(node, kind, net::to_string(*parsed));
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

  // Unlike a node's, it may be given twice: one set of sentinels watches many sources.
  Result<std::string> outside_address(const YAML::Node& node) const {
    const Result<net::Address> parsed = net::parse_address(TRY(scalar(node, "address")));
    if (!parsed) return fault(node, parsed.error().message);
    return net::to_string(*parsed);
  }

  Result<boost::json::object> source(const YAML::Node& node, const std::string& usual_name) const {
    boost::json::object wanted;
    for (const auto& [key, value] : TRY(entries(node, "a source"))) {
      if (key == "address") {
        wanted[key] = TRY(outside_address(value));
      } else if (key == "sentinels") {
        boost::json::array sentinels;
        for (const YAML::Node& item : TRY(items(value, key))) sentinels.emplace_back(TRY(outside_address(item)));
        if (!sentinels.empty()) wanted[key] = std::move(sentinels);
      } else if (key == "name") {
        wanted[key] = TRY(scalar(value, key));
      } else if (key == "users") {
        const std::string users = TRY(scalar(value, key));
        if (users != "all" && users != "missing" && users != "none") {
          return fault(value, "users must be all, missing or none");
        }
        wanted[key] = users;
      } else if (key == "leave_behind") {
        wanted[key] = TRY(flag(value, key));
      } else if (key.ends_with("password") || key.ends_with("user")) {
        return fault(value, "a source's login does not belong in the file: set the REDOUBT_SOURCE_* variables");
      } else {
        return unknown(value, key, "address, sentinels, name, users and leave_behind");
      }
    }
    const bool has_sentinels = wanted.contains("sentinels");
    if (wanted.contains("address") == has_sentinels || (wanted.contains("name") && !has_sentinels)) {
      return fault(node, "a source needs either an address, or sentinels and perhaps a name");
    }
    if (has_sentinels) wanted.emplace("name", usual_name);
    return wanted;
  }

  Result<boost::json::value> backup(const YAML::Node& node) const {
    using topology::BackupPolicy;
    if (node.IsNull()) return boost::json::value();
    boost::json::object wanted;
    if (bool on = false; YAML::convert<bool>::decode(node, on))
      return on ? boost::json::value(wanted) : boost::json::value();
    for (const auto& [key, value] : TRY(entries(node, "backup"))) {
      if (key == "continuous") {
        wanted[key] = TRY(flag(value, key));
      } else if (key == "every_ms" || key == "keep_ms") {
        const Millis span(parse_integer(TRY(scalar(value, key))).value_or(0));
        if (span < BackupPolicy::kShortest || span > BackupPolicy::kLongest) {
          return fault(value, fmt::format("{} must be a whole number from {} to {}", key,
                                          BackupPolicy::kShortest.count(), BackupPolicy::kLongest.count()));
        }
        wanted[key] = span.count();
      } else {
        return unknown(value, key, "every_ms, keep_ms and continuous");
      }
    }
    return boost::json::value(std::move(wanted));
  }

  Result<WantedGroup> group(const YAML::Node& node) {
    WantedGroup wanted;
    std::optional<YAML::Node> followed;
    for (const auto& [key, value] : TRY(entries(node, "a group"))) {
      if (key == "name") {
        wanted.name = TRY(unique(value, "group", TRY(scalar(value, key))));
      } else if (key == "nodes") {
        for (const YAML::Node& item : TRY(items(value, key))) wanted.nodes.push_back(TRY(member(item)));
      } else if (key == "size") {
        wanted.size = TRY(count(value, key, topology::kMostNodes));
      } else if (key == "settings") {
        wanted.settings = TRY(settings(value));
      } else if (key == "source") {
        followed.emplace(value);
      } else if (key == "backup") {
        wanted.backup = TRY(backup(value));
      } else if (const topology::GroupSetting* setting = topology::find_api_setting(key)) {
        wanted.fields[key] = TRY(group_setting(value, *setting));
      } else {
        return unknown(value, key, with_group_keys("name, nodes, size, source, backup"));
      }
    }
    if (wanted.name.empty() || wanted.nodes.empty() == (wanted.size == 0)) {
      return fault(node, "a group needs a name, and either nodes or a size");
    }
    if (followed) wanted.source = TRY(source(*followed, wanted.name));
    return wanted;
  }

  Result<WantedCluster> cluster(const YAML::Node& node) {
    WantedCluster wanted;
    std::optional<YAML::Node> followed;
    for (const auto& [key, value] : TRY(entries(node, "a cluster"))) {
      if (key == "name") {
        wanted.name = TRY(unique(value, "cluster", TRY(scalar(value, key))));
      } else if (key == "groups") {
        for (const YAML::Node& item : TRY(items(value, key))) {
          wanted.groups.push_back(TRY(unique(item, "the cluster member", TRY(scalar(item, "a group's name")))));
        }
      } else if (key == "settings") {
        wanted.settings = TRY(settings(value));
      } else if (key == "source") {
        followed.emplace(value);
      } else if (key == "backup") {
        wanted.backup = TRY(backup(value));
      } else if (key == "shards") {
        wanted.shards = TRY(count(value, key, kMostShards));
      } else if (key == "size") {
        wanted.size = TRY(count(value, key, topology::kMostNodes));
      } else if (key == "force") {
        wanted.force = TRY(flag(value, key));
      } else if (key == "rebalance") {
        wanted.rebalance = TRY(flag(value, key));
      } else if (const topology::GroupSetting* setting = topology::find_api_setting(key)) {
        wanted.fields[key] = TRY(group_setting(value, *setting));
      } else {
        return unknown(value, key, with_group_keys("name, groups, shards, size, source, backup, force, rebalance"));
      }
    }
    if (wanted.name.empty() || wanted.groups.empty() == (wanted.shards == 0)) {
      return fault(node, "a cluster needs a name, and either groups or a number of shards");
    }
    if (wanted.shards == 0 && (wanted.size != 0 || !wanted.fields.empty())) {
      const std::string_view key = wanted.size != 0 ? "size" : std::string_view(wanted.fields.begin()->key());
      return fault(node, fmt::format("a cluster that lists its groups takes no {}: give it to each group", key));
    }
    if (followed) wanted.source = TRY(source(*followed, wanted.name));
    return wanted;
  }

  Result<WantedHost> host(const YAML::Node& node) {
    WantedHost wanted;
    for (const auto& [key, value] : TRY(entries(node, "a host"))) {
      if (key == "name") {
        wanted.name = TRY(unique(value, "host", TRY(scalar(value, key))));
      } else if (key == "drained") {
        wanted.drained = TRY(flag(value, key));
      } else if (key == "maintenance") {
        wanted.maintenance = TRY(flag(value, key));
      } else {
        return unknown(value, key, "name, drained and maintenance");
      }
    }
    if (wanted.name.empty()) return fault(node, "a host needs a name");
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
