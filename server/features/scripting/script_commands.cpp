// EVAL, EVALSHA and SCRIPT.
#include "server/engine/client.h"
#include "server/features/scripting/scripting.h"

namespace redoubt::server::scripting {
namespace {

constexpr std::size_t kShaLength = 40;

ScriptCache& cache_of(const Call& call) { return call.owner<Scripting>().scripts(); }

Error no_script() { return error("NOSCRIPT No matching script. Please use EVAL."); }

void share(Call& call, ScriptCache::Script& script) { call.owner<Scripting>().sharing.share(call, script); }

Status run(Call& call, Invocation& invocation, ScriptCache::Handle script) {
  Scripting& scripting = call.owner<Scripting>();
  scripting.scripts().touch(script);
  invocation.interpreter = &scripting.scripts().interpreter();
  invocation.code = &script->code;
  invocation.name = script->sha;
  invocation.flags = script->flags;
  return scripting.runner.run(call, invocation);
}

Status eval(Call& call) {
  const std::string_view text = call.args.next();
  Invocation invocation{Invocation::Kind::kScript};
  TRY(invocation.read_arguments(call.args));
  ScriptCache& cache = cache_of(call);
  const ScriptCache::Handle script = TRY(cache.add(text));
  // Replicas keep what they are sent for good. Once scripts look generated, only those called by SHA are sent.
  if (!script->shared && cache.evictions() == 0) share(call, *script);
  return run(call, invocation, script);
}

Status evalsha(Call& call) {
  const std::string_view sha = call.args.next();
  if (sha.size() != kShaLength) return no_script();
  Invocation invocation{Invocation::Kind::kScript};
  TRY(invocation.read_arguments(call.args));
  const std::optional<ScriptCache::Handle> script = cache_of(call).find(sha);
  if (!script) return no_script();
  if (!(*script)->shared) share(call, **script);
  return run(call, invocation, *script);
}

Status script_load(Call& call) {
  ScriptCache& cache = cache_of(call);
  const ScriptCache::Handle script = TRY(cache.add(call.args.next()));
  cache.pin(script);
  share(call, *script);
  call.reply.bulk(script->sha);
  return {};
}

Status exists(Call& call) {
  call.reply.array(call.args.remaining());
  for (const std::string_view sha : call.args.rest()) call.reply.integer(cache_of(call).find(sha).has_value());
  return {};
}

Status script_flush(Call& call) {
  if (!is_flush_mode(call.args.rest())) return error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  call.owner<Scripting>().flush_scripts();
  call.owner<Scripting>().sharing.share_flush(call);
  call.reply.ok();
  return {};
}

Status script_kill(Call& call) {
  TRY(call.owner<Scripting>().runner.kill(Invocation::Kind::kScript));
  call.reply.ok();
  return {};
}

Status debug(Call& call) {
  if (call.args.accept("no")) return call.reply.ok(), Status();
  if (call.args.accept("yes") || call.args.accept("sync")) return error("ERR the Lua debugger is not supported");
  return error("ERR Use SCRIPT DEBUG YES/SYNC/NO");
}

template <Flag kFlags>
Flag flags_of_text(const Command&, const Client&, Argv argv) {
  const Result<lua::ScriptSource> source = lua::parse_script(argv[1]);
  return command_flags(kFlags, source ? source->flags : std::nullopt);
}

template <Flag kFlags>
Flag flags_of_sha(const Command& command, const Client&, Argv argv) {
  const std::optional<ScriptCache::Handle> script = command.owner.as<Scripting>().scripts().find(argv[1]);
  return command_flags(kFlags, script ? (*script)->flags : std::nullopt);
}

constexpr Command kScriptCommands[] = {
    {.name = "eval",
     .arity = at_least(3),
     .flags = kMayWrite,
     .more_keys = counted_keys<2>,
     .access = "b",
     .acl = Acl::kScripting,
     .handler = eval,
     .flags_of_call = flags_of_text<kMayWrite>,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script."},
    {.name = "eval_ro",
     .arity = at_least(3),
     .flags = kOnlyReads,
     .more_keys = counted_keys<2>,
     .acl = Acl::kScripting,
     .handler = eval,
     .flags_of_call = flags_of_text<kOnlyReads>,
     .syntax = "script numkeys [key ...] [arg ...]",
     .summary = "Runs a Lua script that may not write."},
    {.name = "evalsha",
     .arity = at_least(3),
     .flags = kMayWrite,
     .more_keys = counted_keys<2>,
     .access = "b",
     .acl = Acl::kScripting,
     .handler = evalsha,
     .flags_of_call = flags_of_sha<kMayWrite>,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a cached script."},
    {.name = "evalsha_ro",
     .arity = at_least(3),
     .flags = kOnlyReads,
     .more_keys = counted_keys<2>,
     .acl = Acl::kScripting,
     .handler = evalsha,
     .flags_of_call = flags_of_sha<kOnlyReads>,
     .syntax = "sha1 numkeys [key ...] [arg ...]",
     .summary = "Runs a cached script that may not write."},
    {.name = "script|debug",
     .arity = exactly(3),
     .flags = Flag::kNoScript,
     .acl = Acl::kScripting,
     .handler = debug,
     .syntax = "NO",
     .summary = "Confirms that scripts run without a debugger."},
    {.name = "script|exists",
     .arity = at_least(3),
     .flags = Flag::kNoScript,
     .acl = Acl::kScripting,
     .handler = exists,
     .syntax = "sha1 [sha1 ...]",
     .summary = "Says which scripts are cached."},
    {.name = "script|flush",
     .arity = at_least(2),
     .flags = Flag::kNoScript | Flag::kMayReplicate,
     .acl = Acl::kScripting,
     .handler = script_flush,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Empties the script cache, here and on the replicas."},
    {.name = "script|kill",
     .arity = exactly(2),
     .flags = Flag::kNoScript | Flag::kAllowBusy,
     .acl = Acl::kScripting,
     .handler = script_kill,
     .summary = "Stops the running script, unless it has written."},
    {.name = "script|load",
     .arity = exactly(3),
     .flags = Flag::kNoScript | Flag::kStale | Flag::kMayReplicate,
     .acl = Acl::kScripting,
     .handler = script_load,
     .syntax = "script",
     .summary = "Caches a script, here and on the replicas, and returns its SHA-1."},
};

}  // namespace

std::span<const Command> script_commands() { return kScriptCommands; }

}  // namespace redoubt::server::scripting
