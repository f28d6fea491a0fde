#include "server/fleet/settings/stored_settings_commands.h"

#include <string>

#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/engine/info.h"
#include "server/features/config/setting_changes.h"
#include "server/fleet/settings/stored_settings.h"

namespace redoubt::server {
namespace {

Result<StoredSettings*> settings_for(Call& call) {
  if (call.client.connected()) return error("ERR only the cluster daemon asks this");
  return &call.owner<StoredSettings>();
}

Result<topology::NodeSettings> read_pairs(Call& call) {
  topology::NodeSettings settings;
  while (!call.args.done()) {
    const std::string name(call.args.next());
    const std::string value(TRY(call.args.text()));
    settings.push_back({name, value});
  }
  return settings;
}

void write_values(resp::Writer& reply, const StoredSettings::Values& values) {
  reply.map(values.size());
  for (const auto& [name, value] : values) reply.field(name).bulk(value);
}

Status normalize(Call& call) {
  const StoredSettings* settings = TRY(settings_for(call));
  const config::Setting& setting = *TRY(settings->find(call.args.next()));
  const std::string name(setting.name);
  std::string value;
  if (!call.args.done()) value = TRY(settings->preview({{name, std::string(call.args.next())}})).at(name);
  // Only OpenSSL can judge these.
  if (name.starts_with("tls-") && !value.empty()) {
    const std::string old_value = setting.value.get();
    TRY(change_settings({{name, &setting, value}}));
    TRY(change_settings({{name, &setting, old_value}}));
  }
  call.reply.bulks({name, value});
  return {};
}

Status preview(Call& call) {
  const StoredSettings* settings = TRY(settings_for(call));
  const StoredSettings::Values future = TRY(settings->preview(TRY(read_pairs(call))));
  call.reply.array(3);
  write_values(call.reply, settings->present());
  write_values(call.reply, future);
  call.reply.bulk(settings->info().render({}));
  return {};
}

Status enforce(Call& call) {
  StoredSettings* settings = TRY(settings_for(call));
  const bool taken = TRY(settings->enforce(TRY(read_pairs(call))));
  call.reply.integer(taken ? 1 : 0);
  return {};
}

constexpr Flag kFlags = Flag::kAdmin | Flag::kHidden | Flag::kNoScript | Flag::kLoading | Flag::kStale |
                        Flag::kSkipMonitor | Flag::kSkipSlowlog;

constexpr Command kCommands[] = {
    {.name = "redoubt|normalize",
     .arity = at_least(3),
     .flags = kFlags,
     .handler = normalize,
     .syntax = "name [value]",
     .summary = "Checks a setting for a group, and returns it as CONFIG GET would."},
    {.name = "redoubt|preview",
     .arity = at_least(2),
     .flags = kFlags,
     .handler = preview,
     .syntax = "[name value ...]",
     .summary = "Returns the node's settings, what they would be in a group with these, and its INFO."},
    {.name = "redoubt|enforce",
     .arity = at_least(2),
     .flags = kFlags,
     .handler = enforce,
     .syntax = "[name value ...]",
     .summary = "Applies the group's settings again and returns 1, or returns 0 if they are not yet these."},
};

}  // namespace

void add_stored_settings_commands(CommandTable& commands, StoredSettings& settings) {
  commands.add("server", kCommands, &settings);
}

}  // namespace redoubt::server
