// Lua scripts and function libraries: their commands, and their place in snapshots and INFO.
#pragma once

#include <memory>

#include "server/engine/definitions.h"
#include "server/features/scripting/libraries.h"
#include "server/features/scripting/script_cache.h"
#include "server/features/scripting/script_runner.h"
#include "server/features/scripting/script_sharing.h"

namespace redoubt::server {

class Evictor;
class InfoWriter;
class Ticker;

class Scripting {
 public:
  Scripting(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Clients& clients, Dispatcher& dispatcher,
            Turns& turns, Evictor& evictor);

  scripting::ScriptCache& scripts() { return *scripts_; }
  void flush_scripts();

  scripting::ScriptRunner runner;
  scripting::ScriptSharing sharing;
  scripting::Libraries libraries;

 private:
  DefinitionKind stored_libraries();
  DefinitionKind stored_scripts();
  void write_memory_info(InfoWriter& info) const;

  std::unique_ptr<scripting::ScriptCache> scripts_ = std::make_unique<scripting::ScriptCache>();
  std::int64_t evictions_offset_ = 0;  // INFO adds this to the cache's count, which restarts at each flush.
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
