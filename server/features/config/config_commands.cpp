#include "server/features/config/config_commands.h"

#include <algorithm>
#include <map>

#include "common/base/log.h"
#include "common/config/rewrite.h"
#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/features/access/access.h"
#include "server/features/config/setting_changes.h"
#include "server/features/config/stock_directives.h"

namespace redoubt::server {
namespace {

using config::Setting;

Status get(Call& call) {
  std::map<std::string_view, const Setting*> found;
  for (const std::string_view pattern : call.args.rest()) {
    for (const Setting& setting : call.owner<ConfigCommands>().settings().all()) {
      for (const std::string_view name : {setting.name, setting.alias}) {
        if (!name.empty() && glob_match(pattern, name, true)) found[name] = &setting;
      }
    }
  }
  call.reply.map(found.size());
  for (const auto& [name, setting] : found) {
    call.reply.bulk(name);
    // Clients learn from this which databases they may select.
    call.reply.bulk(name == "databases" && call.facts().slots_spread ? "1" : setting->value.get());
  }
  return {};
}

Status set(Call& call) {
  const ConfigCommands& commands = call.owner<ConfigCommands>();
  if (call.args.remaining() % 2 != 0) return syntax_error();
  std::vector<SettingChange> changes;
  while (!call.args.done()) {
    const std::string_view name = call.args.next();
    const Setting* setting = TRY(find_setting(commands.settings(), name));
    if (setting->is_protected && !commands.trusts(call.client)) {
      return setting_refusal(name, "can't set protected config");
    }
    if (setting->startup_only) return setting_refusal(name, "can't set immutable config");
    if (std::ranges::count(changes, setting, &SettingChange::setting) > 0) {
      return setting_refusal(name, "duplicate parameter");
    }
    changes.push_back({name, setting, call.args.next()});
  }
  TRY(change_settings(changes));
  for (const SettingChange& change : changes) commands.was_set(change.setting->name);
  call.reply.ok();
  return {};
}

Status rewrite(Call& call) {
  const std::string& path = call.facts().config_file;
  if (path.empty()) return Error{"ERR The server is running without a config file"};
  if (const Status written = call.owner<ConfigCommands>().rewrite(path); !written) {
    return error("ERR Rewriting config file: {}", written.error().message);
  }
  log::info("rewrote {}", path);
  call.reply.ok();
  return {};
}

Status resetstat(Call& call) {
  call.owner<ConfigCommands>().reset_stats();
  call.reply.ok();
  return {};
}

constexpr Flag kFlags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale;

constexpr Command kCommands[] = {
    {.name = "config|get",
     .arity = at_least(3),
     .flags = kFlags,
     .handler = get,
     .syntax = "parameter [parameter ...]",
     .summary = "Returns the settings whose names match the patterns."},
    {.name = "config|set",
     .arity = at_least(4),
     .flags = kFlags,
     .handler = set,
     .syntax = "parameter value [parameter value ...]",
     .summary = "Changes settings: all of them, or none."},
    {.name = "config|rewrite",
     .arity = exactly(2),
     .flags = kFlags,
     .handler = rewrite,
     .summary = "Writes the present settings to the config file."},
    {.name = "config|resetstat",
     .arity = exactly(2),
     .flags = kFlags,
     .handler = resetstat,
     .summary = "Sets INFO's counters back to zero."},
};

}  // namespace

ConfigCommands::ConfigCommands(Registry& registry, Access& access)
    : settings_(registry.settings), reset_stats_(registry.reset_stats), access_(access) {
  write_file = [this](const std::string& path) { return config::rewrite_file(settings_, path); };
  registry.commands.add("server", kCommands, this);
  registry.settings.add({.name = "enable-protected-configs",
                         .value = config::trust(trust_),
                         .help = "Who may CONFIG SET `dbfilename`: `no` (nobody), `yes` or `local`.",
                         .startup_only = true});
  add_stock_directives(registry.settings);
}

bool ConfigCommands::trusts(const Client& client) const { return config::trusts(trust_, client.remote); }

Status ConfigCommands::rewrite(const std::string& path) {
  return access_.rewrite_config([&] { return write_file(path); });
}

}  // namespace redoubt::server
