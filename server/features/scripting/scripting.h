// Lua scripts and function libraries: their commands, and their place in snapshots and INFO.
#pragma once

#include <memory>

#include "server/engine/server.h"
#include "server/features/scripting/libraries.h"
#include "server/features/scripting/script_cache.h"
#include "server/features/scripting/script_runner.h"

namespace redoubt::server {

class InfoWriter;

class Scripting final : public Module {
 public:
  explicit Scripting(Server& server);

  scripting::ScriptCache& scripts() { return *scripts_; }
  void flush_scripts();

  scripting::ScriptRunner runner;
  scripting::Libraries libraries;

 private:
  DefinitionKind stored_libraries();
  DefinitionKind stored_scripts();
  void write_memory_info(InfoWriter& info) const;

  std::unique_ptr<scripting::ScriptCache> scripts_ = std::make_unique<scripting::ScriptCache>();
  std::int64_t evictions_offset_ = 0;  // From the cache's own count to INFO's, which flushes and resets move apart.
};

namespace scripting {

std::span<const Command> script_commands();
std::span<const Command> function_commands();

// A flush may be told ASYNC or SYNC, and frees at once either way.
bool is_flush_mode(Argv words);

constexpr Flag kRunsScript = Flag::kNoScript | Flag::kStale | Flag::kSkipMonitor | Flag::kNoMandatoryKeys;
constexpr Flag kMayWrite = kRunsScript | Flag::kMayReplicate;
constexpr Flag kOnlyReads = kRunsScript | Flag::kReadOnly;

}  // namespace scripting
}  // namespace redoubt::server
