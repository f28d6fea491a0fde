#include "server/features/scripting/script_runner.h"

#include "common/base/log.h"
#include "common/config/settings.h"
#include "server/data/keyspace/context.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/registry.h"
#include "server/features/access/user.h"
#include "server/net/turns.h"

namespace redoubt::server::scripting {
namespace {

std::string_view kill_command(Invocation::Kind kind) {
  return kind == Invocation::Kind::kScript ? "SCRIPT KILL" : "FUNCTION KILL";
}

// Some refusals would mislead a client if a script passed them on as they are.
Error as_told_to_script(const Error& refusal) {
  const std::string_view message = refusal.message;
  const std::string_view code = message.substr(0, message.find(' '));
  if (code == "NOPERM") return error("ERR ACL failure in script:{}", message.substr(code.size()));
  if (code == "MASTERDOWN") return error("ERR Can not execute the command on a stale replica");
  return refusal;
}

}  // namespace

Error busy(Invocation::Kind kind) {
  return error("BUSY Redis is busy running a script. You can only call {} or SHUTDOWN NOSAVE.", kill_command(kind));
}

Status Invocation::read_arguments(Args& args) {
  const std::int64_t count = TRY(args.integer(kind == Kind::kFunction ? "Bad number of keys provided" : ""));
  if (count < 0) return error("ERR Number of keys can't be negative");
  if (static_cast<std::size_t>(count) > args.remaining())
    return error("ERR Number of keys can't be greater than number of args");
  keys = args.take(count);
  arguments = args.rest();
  return {};
}

Flag command_flags(Flag own, std::optional<lua::ScriptFlags> declared) {
  if (!declared) return own;
  Flag flags = without(own, Flag::kMayReplicate | Flag::kStale);
  if (declared->has(lua::ScriptFlags::kAllowStale)) flags = flags | Flag::kStale;
  if (declared->has(lua::ScriptFlags::kNoWrites)) return flags | Flag::kReadOnly;
  return flags | Flag::kWrite | (declared->has(lua::ScriptFlags::kAllowOom) ? Flag::kNone : Flag::kDenyOom);
}

ScriptRunner::ScriptRunner(Registry& registry, net::Scheduler& scheduler, Clients& clients, Dispatcher& dispatcher,
                           Turns& turns)
    : commands_(registry.commands),
      scheduler_(scheduler),
      dispatcher_(dispatcher),
      turns_(turns),
      client_(std::make_unique<Client>(clients, Origin::kScript)) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kBusy, *this);
  registry.settings.add(
      {.name = "busy-reply-threshold",
       .alias = "lua-time-limit",
       .value = config::integer(busy_threshold_ms_, 0, INT64_MAX),
       .help = "Milliseconds that a script may run before other clients are told BUSY; 0 for never."});
  registry.settings.add({.name = "script-memory-limit",
                         .value = config::bytes(memory_limit_, 0, INT64_MAX / 2),
                         .help =
                             "The most memory that one run of a script or function may allocate in Lua. The same "
                             "limit applies separately to its writes that wait to be replicated; 0 means no limit."});
}

ScriptRunner::~ScriptRunner() = default;

Status ScriptRunner::run(Call& call, const Invocation& invocation) {
  const std::optional<lua::ScriptFlags> flags = invocation.flags;
  const bool declares_writes = flags && !flags->has(lua::ScriptFlags::kNoWrites);
  if (flags && flags->has(lua::ScriptFlags::kNoCluster) && call.facts().cluster_mode &&
      call.client.origin != Origin::kStream) {
    return error("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  if (declares_writes && call.command.has(Flag::kReadOnly)) {
    return error("ERR Can not execute a script with write flag using *_ro command.");
  }
  client_->db = call.client.db;
  client_->user = call.client.user;
  client_->reads_from_replica = call.client.reads_from_replica;
  client_->ignores_oom = flags.has_value();  // The memory gate has already judged what it declared.

  const bool read_only = call.command.has(Flag::kReadOnly) || (flags && !declares_writes);
  Running running{invocation, call, dispatcher_.now(), read_only};
  running_ = &running;
  Status outcome = invocation.interpreter->run(*invocation.code, invocation.name, invocation.keys, invocation.arguments,
                                               *this, call.reply);
  running_ = nullptr;
  client_->output().clear();
  if (std::exchange(enabled, false)) dispatcher_.reconsider();
  return outcome;
}

Status ScriptRunner::kill(Invocation::Kind kind) {
  if (running_ == nullptr) return error("NOTBUSY No scripts in execution right now.");
  if (running_->call.client.origin == Origin::kStream) {
    return error(
        "UNKILLABLE The busy script was sent by a master instance in the context of replication and cannot be killed.");
  }
  if (running_->wrote) {
    return error(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either wait the "
        "script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.");
  }
  if (kind != running_->invocation.kind) return busy(running_->invocation.kind);
  running_->killed = true;
  return {};
}

std::string_view ScriptRunner::call(Argv argv, resp::Protocol protocol) {
  client_->output().clear();
  client_->reply().set_protocol(protocol);
  const bool replayed = running_->call.client.origin == Origin::kStream;
  const Command* const command = replayed ? commands_.find_original(argv) : commands_.find(argv);
  if (command == nullptr || command->has(Flag::kHidden)) {
    dispatcher_.reject(*client_, nullptr, error("ERR Unknown Redis command called from script"));
  } else if (!command->accepts(argv.size())) {
    dispatcher_.reject(*client_, command, error("ERR Wrong number of args calling Redis command from script"));
  } else if (const Request request = dispatcher_.request_for(*client_, *command, argv);
             const Status allowed = check(request)) {
    if (request.has(Flag::kWrite)) {
      // Stopping it from here on would leave its work half done.
      running_->wrote = true;
      client_->ignores_oom = true;
    }
    client_->last_command = command;
    dispatcher_.run(request);
  } else {
    dispatcher_.reject(*client_, command, allowed.error());
  }
  return client_->output().view();
}

Status ScriptRunner::check(const Request& request) {
  if (request.has(Flag::kNoScript)) return error("ERR This Redis command is not allowed from script");
  if (running_->call.client.origin == Origin::kStream) return {};
  if (running_->read_only && request.may_write())
    return error("ERR Write commands are not allowed from read-only scripts.");
  if (const auto limit = memory_limit(); limit && request.may_write()) {
    if (std::cmp_greater(running_->call.context.effects.pending_bytes(), *limit))
      return error("ERR The writes that wait for this script to end have passed script-memory-limit");
    // Lua counts a string once, however often it is passed.
    std::size_t bytes = 0;
    for (const std::string_view argument : request.argv) bytes += argument.size();
    if (std::cmp_greater(bytes, *limit))
      return error("ERR The command's arguments are larger than script-memory-limit");
  }
  const Verdict verdict = dispatcher_.ask_gates(request);
  if (verdict.refusal) return as_told_to_script(*verdict.refusal);
  return running_->call.facts().slots_spread ? check_slots(request) : Status();
}

Status ScriptRunner::check_slots(const Request& request) {
  const Invocation& invocation = running_->invocation;
  // A proxy's client takes the cluster for one server, and would get only some group's share of KEYS or FLUSHALL.
  if (running_->call.client.is_proxied() && invocation.keys.empty() && request.has(Flag::kReadOnly | Flag::kWrite)) {
    bool has_keys = false;
    request.for_each_key([&](const KeyUse&) { has_keys = true; });
    if (!has_keys) return Error{resp::kCrossSlot};
  }
  if (!invocation.flags || invocation.flags->has(lua::ScriptFlags::kAllowCrossSlotKeys)) return {};
  std::optional<Slot>& slot = running_->slot;
  if (!slot && !invocation.keys.empty()) slot = slot_of(invocation.keys.front());
  bool crosses = false;
  request.for_each_key([&](const KeyUse& key) {
    if (!slot) slot = slot_of(key.name);
    crosses |= slot != slot_of(key.name);
  });
  return crosses ? error("ERR Script attempted to access keys that do not hash to the same slot") : Status();
}

Result<bool> ScriptRunner::is_permitted(Argv argv) {
  const Command* const command = commands_.find(argv);
  if (command == nullptr) return error("ERR Invalid command passed to redis.acl_check_cmd()");
  if (!command->accepts(argv.size())) return error("ERR Wrong number of args for redis.acl_check_cmd()");
  const Selection selection{client_->db, static_cast<int>(running_->call.facts().databases)};
  return client_->user == nullptr || !client_->user->check(*command, argv, selection);
}

void ScriptRunner::choose_replication(bool everywhere) {
  if (everywhere || std::exchange(warned_of_set_repl_, true)) return;
  log::warn("script {} called redis.set_repl(), which has no effect: every write reaches the replicas and the AOF",
            running_->invocation.name);
}

Status ScriptRunner::keep_running() {
  const auto elapsed = std::chrono::floor<Millis>(scheduler_.now() - running_->started);
  if (!enabled && busy_threshold_ms_ > 0 && elapsed.count() >= busy_threshold_ms_) {
    log::warn("script {} is still running after {} ms; {} stops it if it has not written", running_->invocation.name,
              elapsed.count(), kill_command(running_->invocation.kind));
    enabled = true;
    turns_.serve_gathered();
  }
  if (enabled && !running_->killed) scheduler_.poll_urgent();
  return running_->killed ? error("ERR Script killed by user with SCRIPT KILL...") : Status();
}

std::optional<std::int64_t> ScriptRunner::memory_limit() const {
  // A script that is replayed has already run to its end elsewhere.
  if (memory_limit_ == 0 || running_->call.client.origin == Origin::kStream) return std::nullopt;
  return memory_limit_;
}

Verdict ScriptRunner::admit(const Request& request) {
  if (request.client.origin == Origin::kScript || request.has(Flag::kAllowBusy)) return Verdict::admit();
  return Verdict::refuse(busy(running_->invocation.kind));
}

}  // namespace redoubt::server::scripting
