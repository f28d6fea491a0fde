#include "server/features/config/setting_changes.h"

#include <algorithm>
#include <map>
#include <span>

#include "common/base/log.h"
#include "common/config/settings.h"

namespace redoubt::server {
namespace {

// Every value is set before any takes effect, since one may depend on another.
Status apply_changes(std::span<const SettingChange> changes) {
  for (const SettingChange& change : changes) {
    if (const Status set = change.setting->value.set(change.value); !set)
      return setting_refusal(change.name, set.error().message);
  }
  for (const SettingChange& change : changes) {
    if (!change.setting->on_change) continue;
    if (const Status done = change.setting->on_change(); !done)
      return setting_refusal(change.name, done.error().message);
  }
  return {};
}

}  // namespace

Error setting_refusal(std::string_view name, std::string_view cause) {
  return error("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, cause);
}

Result<const config::Setting*> find_setting(const config::Settings& settings, std::string_view name) {
  if (const config::Setting* setting = settings.find(name)) return setting;
  if (settings.ignores(name)) return setting_refusal(name, "it has no effect in Redoubt");
  return error("ERR Unknown option or number of arguments for CONFIG SET - '{}'", name);
}

Status change_settings(std::vector<SettingChange> changes) {
  std::map<const config::Setting*, std::string> old_values;
  for (const SettingChange& change : changes) old_values[change.setting] = change.setting->value.get();
  const auto irreversible = [](const SettingChange& change) { return change.setting->irreversible; };
  for (auto change = changes.end(); change != changes.begin();) {
    if (irreversible(*--change)) std::rotate(change, change + 1, changes.end());
  }
  const Status applied = apply_changes(changes);
  if (applied) return {};
  for (SettingChange& change : changes) {
    change.value = old_values[change.setting];
    if (irreversible(change)) change.setting->value.set(change.value).take();
  }
  std::erase_if(changes, [](const SettingChange& change) { return change.setting->value.get() == change.value; });
  if (const Status undone = apply_changes(changes); !undone) log::error("while undoing: {}", undone.error().message);
  return applied;
}

}  // namespace redoubt::server
