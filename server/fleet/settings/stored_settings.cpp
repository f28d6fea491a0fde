#include "server/fleet/settings/stored_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/disk.h"
#include "common/base/log.h"
#include "common/config/rewrite.h"
#include "common/config/settings.h"
#include "common/topology/json.h"
#include "common/topology/node_view.h"
#include "common/topology/settings_changes.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/replication/replication.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/config/config_commands.h"
#include "server/features/config/setting_changes.h"
#include "server/fleet/settings/stored_settings_commands.h"

namespace redoubt::server {

using topology::NodeSetting;
using topology::NodeSettings;

namespace {

constexpr const char* kFile = "redoubt-settings.json";
constexpr Seconds kRetryPeriod{1};

// INFO shows these, so that the cluster daemon can tell when a group's nodes differ in them. They change what survives
// a failover, or what clients get. So do maxmemory and its policy, which INFO shows anyway.
constexpr std::string_view kReported[] = {
    "appendfsync",        "appendonly", "databases", "min-replicas-to-write", "notify-keyspace-events",
    "proto-max-bulk-len", "save"};

struct SettingsFile {
  int format = 1;
  NodeSettings settings;
};
REDOUBT_RECORD(SettingsFile, format, settings)

Result<NodeSettings> load_file(Disk& disk) {
  if (!disk.status(kFile)) return NodeSettings();
  return TRY(json::decode<SettingsFile>(TRY(disk.read(kFile)))).settings;
}

}  // namespace

StoredSettings::StoredSettings(Registry& registry, const Clock& clock, Disk& disk, Ticker& ticker,
                               ConfigCommands& config_commands, const AppendLog& append_log,
                               const Replication& replication)
    : settings_(registry.settings), info_(registry.info), clock_(clock), disk_(disk), replication_(replication) {
  add_stored_settings_commands(registry.commands, *this);
  config_commands.was_set.connect([this](std::string_view name) { configured_.emplace(name); });
  config_commands.write_file = [this](const std::string& path) { return rewrite_file(path); };
  registry.info.add("Server", [this](InfoWriter& info) { write_info(info); });
  registry.info.add("Persistence", [this, &append_log](InfoWriter& info) {
    if (managed_) info.field("aof_starting", append_log.switching_on());
  });
  ticker.tick.connect([this] {
    if (failure_ && clock_.now() - last_attempt_ >= kRetryPeriod) settle();
  });
}

void StoredSettings::start() {
  own_ = present();
  if (!replication_.managed()) return;
  Result<NodeSettings> kept = load_file(disk_);
  if (!kept)
    log::warn("{} is unreadable, so the group's settings wait for the sentinels: {}", kFile, kept.error().message);
  stored_ = kept.ok();
  take(kept ? kept.take() : NodeSettings());
}

void StoredSettings::follow(const topology::NodeView& view) {
  NodeSettings wanted = settings_in_force(*view.group, view.cluster ? &*view.cluster : nullptr);
  if (managed_ && wanted == group_) return;
  stored_ = false;
  take(std::move(wanted));
}

bool StoredSettings::defaults_to_aof() const {
  return !managed_ && !configured_.contains("save") && !configured_.contains("appendonly");
}

StoredSettings::Values StoredSettings::targets(const NodeSettings& wanted) const {
  Values values;
  for (const NodeSetting& old : group_) {
    if (find(old.name) && own_.contains(old.name)) values[old.name] = own_.at(old.name);
  }
  if (defaults_to_aof()) values["appendonly"] = "yes";
  for (const NodeSetting& setting : wanted) values[setting.name] = setting.value;
  return values;
}

void StoredSettings::take(NodeSettings wanted) {
  std::erase_if(due_, [this](const auto& entry) { return !find(entry.first); });
  for (auto& [name, value] : targets(wanted)) due_[name] = std::move(value);
  if (!managed_) own_["appendonly"] = defaults_to_aof() ? "yes" : present().at("appendonly");
  managed_ = true;
  group_ = std::move(wanted);
  settle();
}

void StoredSettings::settle() {
  last_attempt_ = clock_.now();
  const std::optional<Error> before = std::exchange(failure_, std::nullopt);
  if (!stored_) {
    const Status written = disk_.replace(kFile, json::encode(SettingsFile{.settings = group_}) + "\n");
    stored_ = written.ok();
    if (!written) failure_ = written.error();
  }
  std::vector<SettingChange> changes;
  for (const auto& [name, value] : due_) {
    const Result<const config::Setting*> setting = find(name);
    if (!setting) failure_ = setting.error();
    if (setting && (*setting)->value.get() != value) changes.push_back({name, *setting, value});
  }
  std::set<std::string> failed;
  if (!change_settings(changes)) {
    // One that fails must not keep the others back.
    for (const SettingChange& change : changes) {
      const Status changed = change_settings({change});
      if (changed) continue;
      failure_ = changed.error();
      failed.emplace(change.name);
    }
  }
  std::erase_if(due_, [&](const auto& entry) {
    const Result<const config::Setting*> setting = find(entry.first);
    if (!setting || failed.contains(entry.first)) return false;
    applied_[entry.first] = (*setting)->value.get();
    return true;
  });
  if (failure_ && failure_->message.starts_with("ERR ")) failure_->message.erase(0, 4);
  if (failure_ && failure_ != before) log::error("cannot take the group's settings: {}", failure_->message);
}

Result<bool> StoredSettings::enforce(const NodeSettings& wanted) {
  if (!managed_ || wanted != group_) return false;
  take(wanted);
  if (failure_) return error("ERR {}", failure_->message);
  return true;
}

Result<const config::Setting*> StoredSettings::find(std::string_view name) const {
  const config::Setting* setting = TRY(find_setting(settings_, name));
  if (setting->startup_only) return error("ERR {} is read only at start-up, so it belongs in each node's file", name);
  if (setting->secret || setting->is_protected) return error("ERR {} is not kept for a group", name);
  return setting;
}

StoredSettings::Values StoredSettings::present() const {
  Values values;
  for (const config::Setting& setting : settings_.all()) {
    if (!setting.secret) values.emplace(setting.name, setting.value.get());
  }
  return values;
}

Result<StoredSettings::Values> StoredSettings::preview(const NodeSettings& wanted) const {
  Values values = present();
  for (const auto& [name, value] : targets(wanted)) {
    const config::Setting& setting = *TRY(find(name));
    const std::string old_value = setting.value.get();
    if (const Status set = setting.value.set(value); !set) return setting_refusal(name, set.error().message);
    values[name] = setting.value.get();
    setting.value.set(old_value).take();
  }
  return values;
}

bool StoredSettings::is_overridden(const std::string& name) const {
  return !due_.contains(name) && settings_.find(name)->value.get() != applied_.at(name);
}

Status StoredSettings::rewrite_file(const std::string& path) {
  Values own = present();
  for (const NodeSetting& setting : group_) {
    if (own_.contains(setting.name) && !is_overridden(setting.name)) own[setting.name] = own_.at(setting.name);
  }
  // On a managed node, a file without `appendonly` does not always mean `no`.
  const std::set<std::string> explicit_names = managed_ ? std::set<std::string>{"appendonly"} : std::set<std::string>();
  TRY(config::rewrite_file(settings_, path, own, explicit_names));
  own_ = std::move(own);
  return {};
}

void StoredSettings::write_info(InfoWriter& info) const {
  if (!managed_) return;
  for (const std::string_view name : kReported) {
    std::string field = fmt::format("setting_{}", name);
    std::ranges::replace(field, '-', '_');
    info.field(field, settings_.find(name)->value.get());
  }
  std::vector<std::string> overridden;
  for (const NodeSetting& setting : group_) {
    if (is_overridden(setting.name)) overridden.push_back(setting.name);
  }
  info.field("settings_overridden", fmt::to_string(fmt::join(overridden, " ")));
  info.field("settings_error", failure_ ? failure_->message : "");
}

}  // namespace redoubt::server
