#include "server/features/session/connection_commands.h"

#include <algorithm>

#include "common/base/version.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/registry.h"
#include "server/features/access/access.h"

namespace redoubt::server {
namespace {

Status ping(Call& call) {
  if (call.argv.size() > 2) return wrong_arity("ping");
  if (call.client.origin == Origin::kStream && call.owner<Definitions>().receive_note(call.argv.back())) {
    call.replicate(call.argv);
  }
  if (call.client.subscriptions > 0 && !call.reply.resp3()) {
    call.reply.bulks({"pong", call.args.done() ? "" : call.args.next()});
  } else if (call.args.done()) {
    call.reply.simple("PONG");
  } else {
    call.reply.bulk(call.args.next());
  }
  return {};
}

Status echo(Call& call) {
  call.reply.bulk(call.args.next());
  return {};
}

Status select(Call& call) {
  const std::int64_t index = TRY(call.args.integer_in(INT32_MIN, INT32_MAX));
  if (call.is_bound_by_slots() && index != 0) {
    return error("ERR SELECT is not allowed in cluster mode");
  }
  if (index < 0 || index >= call.databases().count()) return error("ERR DB index is out of range");
  call.client.db = static_cast<int>(index);
  call.reply.ok();
  return {};
}

Status check_client_name(std::string_view name) {
  if (is_plain_word(name)) return {};
  return error("ERR Client names cannot contain spaces, newlines or special characters.");
}

Status hello(Call& call) {
  Args& args = call.args;
  resp::Protocol protocol = call.reply.protocol();
  if (!args.done()) {
    const std::int64_t number = TRY(args.integer("Protocol version is not an integer or out of range"));
    if (number != 2 && number != 3) return error("NOPROTO unsupported protocol version");
    protocol = static_cast<resp::Protocol>(number);
  }
  Argv login;
  std::optional<std::string_view> name;
  while (!args.done()) {
    if (args.accept("auth", 2)) {
      login = args.take(2);
    } else if (args.accept("setname", 1)) {
      name = args.next();
      TRY(check_client_name(*name));
    } else {
      return error("ERR Syntax error in HELLO option '{}'", args.next());
    }
  }
  if (!login.empty()) TRY(call.owner<Access>().log_in(call.client, login[0], login[1]));
  if (!call.client.authenticated && call.owner<Access>().needs_login()) {
    return error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> "
        "<pass> option can be used to authenticate the client and select the RESP protocol version at the same time");
  }
  if (name) call.client.name = *name;

  resp::Writer& reply = call.reply;
  reply.set_protocol(protocol);
  const std::string& zone = call.facts().zone;
  reply.map(zone.empty() ? 7 : 8);
  reply.field("server").bulk("redis");
  reply.field("version").bulk(kRedisVersion);
  reply.field("proto").integer(static_cast<int>(protocol));
  reply.field("id").integer(static_cast<std::int64_t>(call.client.shown_id));
  reply.field("mode").bulk(call.facts().says_cluster && !call.client.is_proxied() ? "cluster" : "standalone");
  reply.field("role").bulk(call.keyspace().replica ? "replica" : "master");
  reply.field("modules").array(0);
  if (!zone.empty()) reply.field("availability_zone").bulk(zone);
  return {};
}

Status reset(Call& call) {
  Client& client = call.client;
  if (!client.connected()) return error("ERR can only reset normal client connections");
  call.owner<Clients>().reset(client);
  client.db = 0;
  client.name.clear();
  client.replies = Client::Replies::kOn;
  client.no_touch = client.no_evict = client.reads_from_replica = false;
  call.reply.set_protocol(resp::Protocol::kResp2);
  call.reply.simple("RESET");
  return {};
}

Status quit(Call& call) {
  call.reply.ok();
  call.client.close_after_reply();
  return {};
}

constexpr Flag kAnyTime = Flag::kLoading | Flag::kStale | Flag::kFast;
constexpr Flag kBeforeLogin = kAnyTime | Flag::kNoScript | Flag::kNoAuth | Flag::kAllowBusy;

constexpr Command kPing[] = {
    {.name = "ping",
     .arity = at_least(1),
     .flags = Flag::kFast,
     .acl = Acl::kConnection,
     .handler = ping,
     .syntax = "[message]",
     .summary = "Answers PONG, or the message."},
};

constexpr Command kHello[] = {
    {.name = "hello",
     .arity = at_least(1),
     .flags = kBeforeLogin,
     .acl = Acl::kConnection,
     .handler = hello,
     .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
     .summary = "Chooses the protocol, optionally logs in, and describes the node."},
};

constexpr Command kReset[] = {
    {.name = "reset",
     .arity = exactly(1),
     .flags = kBeforeLogin | Flag::kNotQueued,
     .acl = Acl::kConnection,
     .handler = reset,
     .summary = "Returns the connection to the state of a new one."},
};

constexpr Command kPlainCommands[] = {
    {.name = "echo",
     .arity = exactly(2),
     .flags = kAnyTime,
     .acl = Acl::kConnection,
     .handler = echo,
     .syntax = "message",
     .summary = "Answers with the message."},
    {.name = "select",
     .arity = exactly(2),
     .flags = kAnyTime,
     .acl = Acl::kConnection,
     .handler = select,
     .syntax = "index",
     .summary = "Switches the connection to another database."},
    {.name = "quit",
     .arity = at_least(1),
     .flags = kBeforeLogin | Flag::kNotQueued,
     .acl = Acl::kConnection,
     .handler = quit,
     .summary = "Closes the connection once its replies are sent."},
};

}  // namespace

void add_connection_commands(Registry& registry, Clients& clients, Access& access) {
  registry.commands.add("connection", kPing, &registry.definitions);
  registry.commands.add("connection", kHello, &access);
  registry.commands.add("connection", kReset, &clients);
  registry.commands.add("connection", kPlainCommands);
}

Status set_client_name(Client& client, std::string_view name) {
  TRY(check_client_name(name));
  client.name = name;
  return {};
}

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '!' && c <= '~'; });
}

}  // namespace redoubt::server
