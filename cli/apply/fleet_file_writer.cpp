#include <yaml-cpp/yaml.h>

#include <boost/json/value.hpp>

#include "cli/apply/fleet_file.h"

namespace redoubt::cli {

namespace {

template <typename Value>
void emit_entry(YAML::Emitter& out, std::string_view key, const Value& value) {
  out << YAML::Key << std::string(key) << YAML::Value << value;
}

void emit_fields(YAML::Emitter& out, const boost::json::object& fields) {
  for (const auto& entry : fields) {
    const boost::json::value& value = entry.value();
    if (value.is_bool()) emit_entry(out, entry.key(), value.get_bool());
    if (value.is_number()) emit_entry(out, entry.key(), value.to_number<std::int64_t>());
    if (value.is_string()) emit_entry(out, entry.key(), std::string(value.get_string()));
  }
}

void emit_settings(YAML::Emitter& out, const WantedSettings& settings) {
  if (settings.empty()) return;
  emit_entry(out, "settings", YAML::BeginMap);
  for (const auto& [name, value] : settings) {
    // In quotes, so that other readers of YAML do not take `yes` for a boolean.
    out << YAML::Key << name << YAML::Value;
    value ? out << YAML::DoubleQuoted << *value : out << YAML::Null;
  }
  out << YAML::EndMap;
}

void emit_source(YAML::Emitter& out, const boost::json::object& source) {
  if (source.empty()) return;
  emit_entry(out, "source", YAML::BeginMap);
  if (const boost::json::value* sentinels = source.if_contains("sentinels")) {
    emit_entry(out, "sentinels", YAML::BeginSeq);
    for (const boost::json::value& address : sentinels->as_array()) out << std::string(address.as_string());
    out << YAML::EndSeq;
  }
  emit_fields(out, source);
  out << YAML::EndMap;
}

void emit_backup(YAML::Emitter& out, const WantedBackup& backup) {
  if (!backup) return;
  if (backup->is_null()) return emit_entry(out, "backup", false);
  emit_entry(out, "backup", YAML::BeginMap);
  emit_fields(out, backup->as_object());
  out << YAML::EndMap;
}

void emit_item(YAML::Emitter& out, const std::string& text) { out << text; }

void emit_item(YAML::Emitter& out, const WantedNode& node) {
  if (node.fields.empty()) return emit_item(out, node.address);
  out << YAML::BeginMap;
  emit_entry(out, "address", node.address);
  emit_fields(out, node.fields);
  out << YAML::EndMap;
}

void emit_item(YAML::Emitter& out, const WantedHost& host) {
  out << YAML::BeginMap;
  emit_entry(out, "name", host.name);
  if (host.drained) emit_entry(out, "drained", *host.drained);
  if (host.maintenance) emit_entry(out, "maintenance", *host.maintenance);
  out << YAML::EndMap;
}

void emit_item(YAML::Emitter& out, const WantedGroup& group);
void emit_item(YAML::Emitter& out, const WantedCluster& cluster);

template <typename Item>
void emit_list(YAML::Emitter& out, std::string_view key, const std::vector<Item>& items) {
  if (items.empty()) return;
  emit_entry(out, key, YAML::BeginSeq);
  for (const Item& item : items) emit_item(out, item);
  out << YAML::EndSeq;
}

void emit_item(YAML::Emitter& out, const WantedGroup& group) {
  out << YAML::BeginMap;
  emit_entry(out, "name", group.name);
  if (group.size != 0) emit_entry(out, "size", group.size);
  emit_list(out, "nodes", group.nodes);
  emit_fields(out, group.fields);
  emit_source(out, group.source);
  emit_backup(out, group.backup);
  emit_settings(out, group.settings);
  out << YAML::EndMap;
}

void emit_item(YAML::Emitter& out, const WantedCluster& cluster) {
  out << YAML::BeginMap;
  emit_entry(out, "name", cluster.name);
  emit_list(out, "groups", cluster.groups);
  if (cluster.shards != 0) emit_entry(out, "shards", cluster.shards);
  if (cluster.size != 0) emit_entry(out, "size", cluster.size);
  emit_fields(out, cluster.fields);
  if (cluster.force) emit_entry(out, "force", true);
  if (!cluster.rebalance) emit_entry(out, "rebalance", false);
  emit_source(out, cluster.source);
  emit_backup(out, cluster.backup);
  emit_settings(out, cluster.settings);
  out << YAML::EndMap;
}

}  // namespace

std::string write_fleet_file(const FleetFile& file) {
  YAML::Emitter out;
  out << YAML::BeginMap;
  emit_list(out, "sentinels", file.sentinels);
  emit_list(out, "hosts", file.hosts);
  emit_list(out, "groups", file.groups);
  emit_list(out, "clusters", file.clusters);
  out << YAML::EndMap;
  return std::string(out.c_str()) + '\n';
}

}  // namespace redoubt::cli
