// FCALL and FUNCTION.
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"
#include "server/data/keyspace/context.h"
#include "server/engine/client.h"
#include "server/features/scripting/scripting.h"

namespace redoubt::server::scripting {
namespace {

Libraries& libraries_of(const Call& call) { return call.owner<Scripting>().libraries; }

// What a primary has accepted must load however slow this machine is.
std::optional<lua::Deadline> load_deadline(const Call& call) {
  if (call.client.origin == Origin::kStream) return std::nullopt;
  const Clock& clock = call.owner<Scripting>().runner.clock();
  return lua::Deadline{&clock, clock.now() + Millis(500)};
}

Status fcall(Call& call) {
  Scripting& scripting = call.owner<Scripting>();
  const std::optional<Libraries::Found> found = scripting.libraries.find_function(call.args.next());
  if (!found) return error("ERR Function not found");
  Invocation invocation{Invocation::Kind::kFunction, found->library->interpreter.get(), &found->function->code,
                        found->function->name, found->function->flags};
  TRY(invocation.read_arguments(call.args));
  return scripting.runner.run(call, invocation);
}

// Libraries are data: a change is replicated, and counts towards a save point.
Status load(Call& call) {
  bool replace = false;
  for (; call.args.remaining() > 1; replace = true) {
    if (!call.args.accept("replace")) return error("ERR Unknown option given: {}", call.args.peek());
  }
  call.reply.bulk(TRY(libraries_of(call).load(call.args.next(), replace, load_deadline(call)))->name);
  call.note_bookkeeping();
  return {};
}

Status remove(Call& call) {
  if (!libraries_of(call).remove(call.args.next())) return error("ERR Library not found");
  call.note_bookkeeping();
  call.reply.ok();
  return {};
}

Status flush(Call& call) {
  if (call.args.remaining() > 1) return bad_subcommand(call.argv);
  if (!is_flush_mode(call.args.rest())) return error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  libraries_of(call) = Libraries();
  call.note_bookkeeping();
  call.reply.ok();
  return {};
}

Status dump(Call& call) {
  call.reply.bulk(rdb::seal_payload(rdb::encode([&](rdb::Writer& out) {
    for (const auto& [name, library] : libraries_of(call).all()) {
      out.opcode(rdb::Opcode::kFunction);
      out.string(library->text);
    }
  })));
  return {};
}

Status restore(Call& call) {
  if (call.args.remaining() > 2) return bad_subcommand(call.argv);
  const std::string_view payload = call.args.next();
  const bool flushes = call.args.accept("flush");
  const bool replaces = call.args.accept("replace");
  call.args.accept("append");
  if (!call.args.done())
    return error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");

  Libraries& current = libraries_of(call);
  Libraries incoming = current.emptied();
  const rdb::Payload opened = TRY(rdb::open_payload(payload));
  for (rdb::Reader in(opened.body); !in.unread().empty();) {
    if (static_cast<rdb::Opcode>(*in.byte()) != rdb::Opcode::kFunction)
      return error("ERR given type is not a function");
    const Result<std::string_view> text = in.string();
    if (!text) return error("ERR Failed loading library payload");
    TRY(incoming.load(*text, false, load_deadline(call)));
  }
  Libraries merged = flushes ? current.emptied() : current;
  // All that are replaced go first, since a function may have moved from one to another.
  for (const auto& [name, library] : incoming.all()) {
    if (replaces) merged.remove(name);
  }
  for (const auto& [name, library] : incoming.all()) TRY(merged.add(library, false));
  current = std::move(merged);
  call.note_bookkeeping();
  if (!opened.suits_every_replica()) {
    const std::string_view policy = flushes ? "FLUSH" : replaces ? "REPLACE" : "APPEND";
    call.replicate({"FUNCTION", "RESTORE", rdb::seal_payload(std::string(opened.body)), policy});
  }
  call.reply.ok();
  return {};
}

void text_field(resp::Writer& reply, std::string_view name, std::optional<std::string_view> text) {
  reply.bulk(name);
  reply.bulk_or_null(text);
}

void write_library(resp::Writer& reply, const Library& library, bool with_code) {
  reply.map(with_code ? 4 : 3);
  text_field(reply, "library_name", library.name);
  text_field(reply, "engine", "LUA");
  reply.bulk("functions");
  reply.array(library.functions.size());
  for (const lua::Function& function : library.functions) {
    reply.map(3);
    text_field(reply, "name", function.name);
    text_field(reply, "description", function.description);
    const std::vector<std::string_view> flags = function.flags.names();
    reply.bulk("flags");
    reply.set(flags.size());
    for (const std::string_view flag : flags) reply.simple(flag);
  }
  if (with_code) text_field(reply, "library_code", library.text);
}

Status list(Call& call) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  for (Args& args = call.args; !args.done();) {
    if (!with_code && args.accept("withcode")) {
      with_code = true;
    } else if (!pattern && args.accept("libraryname")) {
      if (args.done()) return error("ERR library name argument was not given");
      pattern = args.next();
    } else {
      return error("ERR Unknown argument {}", args.peek());
    }
  }
  const resp::Writer::Mark mark = call.reply.mark();
  std::size_t count = 0;
  for (const auto& [name, library] : libraries_of(call).all()) {
    if (pattern && !glob_match(*pattern, name, true)) continue;
    write_library(call.reply, *library, with_code);
    ++count;
  }
  call.reply.array_at(mark, count);
  return {};
}

Status stats(Call& call) {
  const Scripting& scripting = call.owner<Scripting>();
  const ScriptRunner::Running* const running = scripting.runner.running();
  if (running && running->invocation.kind != Invocation::Kind::kFunction) return busy(running->invocation.kind);
  resp::Writer& reply = call.reply;
  reply.map(2);
  reply.bulk("running_script");
  if (running) {
    reply.map(3);
    text_field(reply, "name", running->invocation.name);
    reply.bulk("command");
    reply.bulks(running->call.argv);
    reply.bulk("duration_ms");
    reply.integer(std::chrono::floor<Millis>(scripting.runner.clock().now() - running->started).count());
  } else {
    reply.null();
  }
  reply.bulk("engines");
  reply.map(1);
  reply.bulk("LUA");
  reply.map(2);
  reply.bulk("libraries_count");
  reply.integer(std::ssize(scripting.libraries.all()));
  reply.bulk("functions_count");
  reply.integer(static_cast<std::int64_t>(scripting.libraries.function_count()));
  return {};
}

Status kill(Call& call) {
  TRY(call.owner<Scripting>().runner.kill(Invocation::Kind::kFunction));
  call.reply.ok();
  return {};
}

template <Flag kFlags>
Flag flags_of_function(const Command& command, const Client&, Argv argv) {
  const std::optional<Libraries::Found> found = command.owner.as<Scripting>().libraries.find_function(argv[1]);
  return found ? command_flags(kFlags, found->function->flags) : kFlags;
}

constexpr Flag kChanges = Flag::kWrite | Flag::kNoScript;
constexpr Flag kWhileBusy = Flag::kNoScript | Flag::kAllowBusy;

constexpr Command kFunctionCommands[] = {
    {.name = "fcall",
     .arity = at_least(3),
     .flags = kMayWrite,
     .more_keys = counted_keys<2>,
     .access = "b",
     .acl = Acl::kScripting,
     .handler = fcall,
     .flags_of_call = flags_of_function<kMayWrite>,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Calls a function."},
    {.name = "fcall_ro",
     .arity = at_least(3),
     .flags = kOnlyReads,
     .more_keys = counted_keys<2>,
     .acl = Acl::kScripting,
     .handler = fcall,
     .flags_of_call = flags_of_function<kOnlyReads>,
     .syntax = "function numkeys [key ...] [arg ...]",
     .summary = "Calls a function that has the no-writes flag."},
    {.name = "function|delete",
     .arity = exactly(3),
     .flags = kChanges,
     .acl = Acl::kScripting,
     .handler = remove,
     .syntax = "library-name",
     .summary = "Removes a library."},
    {.name = "function|dump",
     .arity = exactly(2),
     .flags = Flag::kNoScript,
     .acl = Acl::kScripting,
     .handler = dump,
     .summary = "Returns every library, as a payload for FUNCTION RESTORE."},
    {.name = "function|flush",
     .arity = at_least(2),
     .flags = kChanges,
     .acl = Acl::kScripting,
     .handler = flush,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Removes every library."},
    {.name = "function|kill",
     .arity = exactly(2),
     .flags = kWhileBusy,
     .acl = Acl::kScripting,
     .handler = kill,
     .summary = "Stops the running function, unless it has written."},
    {.name = "function|list",
     .arity = at_least(2),
     .flags = Flag::kNoScript,
     .acl = Acl::kScripting,
     .handler = list,
     .syntax = "[LIBRARYNAME pattern] [WITHCODE]",
     .summary = "Lists libraries and their functions."},
    {.name = "function|load",
     .arity = at_least(3),
     .flags = kChanges | Flag::kDenyOom,
     .acl = Acl::kScripting,
     .handler = load,
     .syntax = "[REPLACE] function-code",
     .summary = "Adds or replaces a library."},
    {.name = "function|restore",
     .arity = at_least(3),
     .flags = kChanges | Flag::kDenyOom,
     .acl = Acl::kScripting,
     .handler = restore,
     .syntax = "serialized-value [FLUSH | APPEND | REPLACE]",
     .summary = "Loads the libraries of a FUNCTION DUMP, all or none."},
    {.name = "function|stats",
     .arity = exactly(2),
     .flags = kWhileBusy,
     .acl = Acl::kScripting,
     .handler = stats,
     .summary = "Describes the running function, and counts the libraries."},
};

}  // namespace

std::span<const Command> function_commands() { return kFunctionCommands; }

}  // namespace redoubt::server::scripting
