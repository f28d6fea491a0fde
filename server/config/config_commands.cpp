#include "server/config/config_commands.h"

#include <algorithm>
#include <map>

#include "common/base/log.h"
#include "common/config/rewrite.h"
#include "common/config/settings.h"
#include "server/access/access.h"
#include "server/command/call.h"
#include "server/config/stock_directives.h"
#include "server/core/client.h"

namespace redoubt::server {
namespace {

using config::Setting;

Status get(Call& call) {
  std::map<std::string_view, const Setting*> found;
  for (const std::string_view pattern : call.args.rest()) {
    for (const Setting& setting : call.server.settings().all()) {
      for (const std::string_view name : {setting.name, setting.alias}) {
        if (!name.empty() && glob_match(pattern, name, true)) found[name] = &setting;
      }
    }
  }
  call.reply.map(found.size());
  for (const auto& [name, setting] : found) {
    call.reply.bulk(name);
    call.reply.bulk(setting->value.get());
  }
  return {};
}

struct Change {
  std::string_view name;  // As the client spelt it.
  const Setting* setting;
  std::string_view value;
  std::string old_value;
};

Error refusal(std::string_view name, std::string_view cause) {
  return error("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, cause);
}

Result<std::vector<Change>> read_changes(Call& call) {
  if (call.args.remaining() % 2 != 0) return syntax_error();
  std::vector<Change> changes;
  while (!call.args.done()) {
    const std::string_view name = call.args.next();
    const Setting* setting = call.server.settings().find(name);
    if (setting == nullptr) {
      if (call.server.settings().ignores(name)) return refusal(name, "it has no effect in Redoubt");
      return error("ERR Unknown option or number of arguments for CONFIG SET - '{}'", name);
    }
    if (setting->is_protected && !call.server.get<ConfigCommands>().trusts(call.client)) {
      return refusal(name, "can't set protected config");
    }
    if (setting->startup_only) return refusal(name, "can't set immutable config");
    if (std::ranges::count(changes, setting, &Change::setting) > 0) return refusal(name, "duplicate parameter");
    changes.push_back({name, setting, call.args.next(), setting->value.get()});
  }
  return changes;
}

// Every value is set before any takes effect, since one may depend on another.
Status apply_changes(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (const Status set = change.setting->value.set(change.value); !set)
      return refusal(change.name, set.error().message);
  }
  for (const Change& change : changes) {
    if (!change.setting->on_change) continue;
    if (const Status done = change.setting->on_change(); !done) return refusal(change.name, done.error().message);
  }
  return {};
}

Status set(Call& call) {
  std::vector<Change> changes = TRY(read_changes(call));
  const auto irreversible = [](const Change& change) { return change.setting->irreversible; };
  for (auto change = changes.end(); change != changes.begin();) {
    if (irreversible(*--change)) std::rotate(change, change + 1, changes.end());
  }
  const Status applied = apply_changes(changes);
  if (applied) {
    call.reply.ok();
    return {};
  }
  for (const Change& change : changes) {
    if (irreversible(change)) change.setting->value.set(change.old_value).take();
  }
  std::erase_if(changes, [](const Change& change) { return change.setting->value.get() == change.old_value; });
  for (Change& change : changes) change.value = change.old_value;
  if (const Status undone = apply_changes(changes); !undone) log::error("while undoing: {}", undone.error().message);
  return applied;
}

Status rewrite(Call& call) {
  const std::string& path = call.server.options.config_file;
  if (path.empty()) return Error{"ERR The server is running without a config file"};
  const auto write = [&] { return config::rewrite_file(call.server.settings(), path); };
  if (const Status written = call.server.get<Access>().rewrite_config(write); !written) {
    return error("ERR Rewriting config file: {}", written.error().message);
  }
  log::info("rewrote {}", path);
  call.reply.ok();
  return {};
}

Status resetstat(Call& call) {
  call.server.reset_stats();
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

ConfigCommands::ConfigCommands(Server& server) {
  server.add_commands("server", kCommands);
  server.settings().add({.name = "enable-protected-configs",
                         .value = config::trust(trust_),
                         .help = "Who may CONFIG SET `dbfilename`: `no` (nobody), `yes` or `local`.",
                         .startup_only = true});
  add_stock_directives(server.settings());
}

bool ConfigCommands::trusts(const Client& client) const { return config::trusts(trust_, client.remote); }

}  // namespace redoubt::server
