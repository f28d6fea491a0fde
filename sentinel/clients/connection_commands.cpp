// The commands that a sentinel shares with any Redis server.
#include "common/base/text.h"
#include "common/base/version.h"
#include "sentinel/clients/client_service.h"
#include "sentinel/clients/connection_modes.h"
#include "sentinel/clients/reports.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kMostSubscriptions = 1024;

bool is_printable(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '!' && c <= '~'; });
}

Status ok(const Call& call) {
  call.reply.ok();
  return {};
}

Status ping(const Call& call) {
  const std::string_view text = call.arguments.empty() ? "" : call.arguments[0];
  if (call.session.subscriptions() > 0 && !call.reply.resp3()) {
    call.reply.bulks({"pong", text});
  } else {
    call.arguments.empty() ? call.reply.simple("PONG") : call.reply.bulk(text);
  }
  return {};
}

Status log_in(const Call& call, std::string_view name, std::string_view password) {
  const auto user = call.service.users().find(std::string(name));
  if (user == call.service.users().end() || !user->second.accepts(password)) {
    return error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  call.session.user = name;
  return {};
}

Status auth(const Call& call) {
  if (call.arguments.size() == 1 && call.service.users().at("default").needs_no_password()) {
    return error(
        "ERR AUTH <password> called without any password configured for the default user. Are you sure your "
        "configuration is correct?");
  }
  TRY(log_in(call, call.arguments.size() == 1 ? "default" : call.arguments[0], call.arguments.back()));
  return ok(call);
}

Status set_name(Session& session, std::string_view name) {
  if (!is_printable(name)) return error("ERR Client names cannot contain spaces, newlines or special characters.");
  session.name = name;
  return {};
}

Status hello(const Call& call) {
  const resp::Argv words = call.arguments;
  std::int64_t protocol = static_cast<std::int64_t>(call.reply.protocol());
  if (!words.empty()) {
    if (!parse_integer(words[0])) return error("ERR Protocol version is not an integer or out of range");
    protocol = *parse_integer(words[0]);
    if (protocol != 2 && protocol != 3) return error("NOPROTO unsupported protocol version");
  }
  std::optional<std::string_view> name;
  for (std::size_t i = 1; i < words.size(); i += 2) {
    if (equals_ignore_case(words[i], "auth") && i + 2 < words.size()) {
      TRY(log_in(call, words[i + 1], words[i + 2]));
      ++i;
    } else if (equals_ignore_case(words[i], "setname") && i + 1 < words.size()) {
      name = words[i + 1];
    } else {
      return error("ERR Syntax error in HELLO option '{}'", words[i]);
    }
  }
  if (call.session.user.empty()) {
    return error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH "
        "<user> <pass> option can be used to authenticate the client and select the RESP protocol version at "
        "the same time");
  }
  if (name) TRY(set_name(call.session, *name));
  resp::Writer& reply = call.reply;
  reply.set_protocol(static_cast<resp::Protocol>(protocol));
  reply.map(6);
  for (const std::string_view word :
       std::initializer_list<std::string_view>{"server", "redis", "version", kRedisVersion, "proto"})
    reply.bulk(word);
  reply.integer(protocol);
  reply.bulk("id");
  reply.integer(static_cast<std::int64_t>(call.session.id));
  for (const std::string_view word : {"mode", "sentinel", "modules"}) reply.bulk(word);
  reply.array(0);
  return {};
}

Status quit(const Call& call) {
  call.session.closing = true;
  return ok(call);
}

Status shut_down(const Call& call) {
  call.session.closing = true;
  call.service.facts().shut_down();
  return {};
}

Status info(const Call& call) {
  call.reply.verbatim(info_text(call.service, call.sentinel, call.arguments));
  return {};
}

Status role(const Call& call) {
  call.reply.array(2);
  call.reply.bulk("sentinel");
  call.reply.array(call.sentinel.groups().size());
  for (const auto& [name, watch] : call.sentinel.groups()) call.reply.bulk(name);
  return {};
}

void confirm(const Call& call, std::string_view kind, std::optional<std::string_view> name) {
  call.session.muted = false;  // CLIENT REPLY does not silence a push.
  call.reply.push(3);
  call.reply.bulk(kind);
  call.reply.bulk_or_null(name);
  call.reply.integer(static_cast<std::int64_t>(call.session.subscriptions()));
}

template <bool kPattern>
Status subscribe(const Call& call) {
  if (call.session.subscriptions() + call.arguments.size() > kMostSubscriptions) {
    return error("ERR a client may have at most {} subscriptions", kMostSubscriptions);
  }
  for (const std::string_view name : call.arguments) {
    if (call.service.users().at(call.session.user).may_subscribe(name, kPattern)) continue;
    return error("NOPERM No permissions to access a channel");
  }
  for (const std::string_view name : call.arguments) {
    (kPattern ? call.session.patterns : call.session.channels).emplace(name);
    confirm(call, kPattern ? "psubscribe" : "subscribe", name);
  }
  return {};
}

template <bool kPattern>
Status unsubscribe(const Call& call) {
  const std::string_view kind = kPattern ? "punsubscribe" : "unsubscribe";
  std::set<std::string>& held = kPattern ? call.session.patterns : call.session.channels;
  std::vector<std::string> names(call.arguments.begin(), call.arguments.end());
  if (names.empty()) names.assign(held.begin(), held.end());
  if (names.empty()) confirm(call, kind, std::nullopt);
  for (const std::string& name : names) {
    held.erase(name);
    confirm(call, kind, name);
  }
  return {};
}

Status publish(const Call&) { return error("ERR Only HELLO messages are accepted by Sentinel instances."); }

Status client_setname(const Call& call) {
  TRY(set_name(call.session, call.arguments[0]));
  return ok(call);
}

Status client_getname(const Call& call) {
  call.session.name.empty() ? call.reply.null() : call.reply.bulk(call.session.name);
  return {};
}

Status client_setinfo(const Call& call) {
  const bool is_name = equals_ignore_case(call.arguments[0], "lib-name");
  if (!is_name && !equals_ignore_case(call.arguments[0], "lib-ver")) {
    return error("ERR Unrecognized option '{}'", call.arguments[0]);
  }
  if (!is_printable(call.arguments[1])) {
    return error("ERR {} cannot contain spaces, newlines or special characters.", call.arguments[0]);
  }
  (is_name ? call.session.library : call.session.library_version) = call.arguments[1];
  return ok(call);
}

Status client_id(const Call& call) {
  call.reply.integer(static_cast<std::int64_t>(call.session.id));
  return {};
}

std::string client_line(const Call& call, const Session& session) {
  const std::string flags = fmt::format("{}{}{}", session.subscriptions() > 0 ? "P" : "", session.tracking ? "t" : "",
                                        session.no_evict ? "e" : "");
  return fmt::format("id={} addr={} name={} age={} flags={} sub={} psub={} user={} resp={} lib-name={} lib-ver={}\n",
                     session.id, to_string(session.remote), session.name,
                     call.sentinel.io().since(session.opened) / Seconds(1), flags.empty() ? "N" : flags,
                     session.channels.size(), session.patterns.size(), session.user,
                     static_cast<int>(session.reply.protocol()), session.library, session.library_version);
}

Status client_info(const Call& call) {
  call.reply.verbatim(client_line(call, call.session));
  return {};
}

Status client_list(const Call& call) {
  std::string text;
  for (const auto& [id, session] : call.service.sessions()) text += client_line(call, *session);
  call.reply.verbatim(text);
  return {};
}

Status client_kill(const Call& call) {
  const std::string filter = to_lower(call.arguments[0]);
  if (filter != "id" && filter != "addr" && filter != "user" && filter != "type") return error("ERR syntax error");
  std::int64_t killed = 0;
  for (const auto& [id, session] : call.service.sessions()) {
    const std::string type = session->subscriptions() > 0 ? "pubsub" : "normal";
    const std::map<std::string, std::string> traits{
        {"id", std::to_string(id)}, {"addr", to_string(session->remote)}, {"user", session->user}, {"type", type}};
    if (id == call.session.id || traits.at(filter) != call.arguments[1]) continue;
    session->closing = true;
    session->wake();
    ++killed;
  }
  call.reply.integer(killed);
  return {};
}

Status acl_whoami(const Call& call) {
  call.reply.bulk(call.session.user);
  return {};
}

template <bool kWithRules>
Status acl_list(const Call& call) {
  call.reply.array(call.service.users().size());
  for (const auto& [name, user] : call.service.users()) {
    call.reply.bulk(kWithRules ? fmt::format("user {} {}", name, user.describe()) : name);
  }
  return {};
}

Status acl_setuser(const Call& call) {
  const std::string name(call.arguments[0]);
  if (name.empty() || !is_printable(name)) return error("ERR Usernames can't contain spaces or null characters");
  const auto known = call.service.users().find(name);
  User user = known != call.service.users().end() ? known->second : User(call.service.facts().all_channels);
  const Status applied = user.apply(std::vector<std::string>(call.arguments.begin() + 1, call.arguments.end()));
  if (!applied) return error("ERR {}", applied.error().message);
  const control::Entry* stored = call.sentinel.store().entries().find(ClientService::user_key(name));
  call.sentinel.store().submit(control::WriteKey{.name = ClientService::user_key(name),
                                                 .value = user.describe(),
                                                 .if_version = stored != nullptr ? stored->version : Version{}},
                               Store::Route::kUsual, call.defer());
  return {};
}

Status acl_deluser(const Call& call) {
  const std::string name(call.arguments[0]);
  if (name == "default") return error("ERR The 'default' user cannot be removed");
  if (!call.service.users().contains(name)) {
    call.reply.integer(0);
    return {};
  }
  call.sentinel.store().submit(control::WriteKey{.name = ClientService::user_key(name), .value = ""},
                               Store::Route::kUsual,
                               call.defer([](resp::Writer& reply, const control::Outcome& outcome) {
                                 outcome.refusal ? reply.error(error_text(*outcome.refusal)) : reply.integer(1);
                               }));
  return {};
}

Status command(const Call& call) {
  std::map<std::string_view, std::int64_t> arities;
  for (const std::span<const Command> table : {sentinel_commands(), connection_commands()}) {
    for (const Command& each : table) {
      const auto least = static_cast<std::int64_t>(each.least) + 1;
      arities[each.name] = !each.subcommand.empty() ? -2 : each.least == each.most ? least : -least;
    }
  }
  if (call.arguments.size() == 1 && equals_ignore_case(call.arguments[0], "count")) {
    call.reply.integer(static_cast<std::int64_t>(arities.size()));
    return {};
  }
  if (!call.arguments.empty()) return error("ERR a sentinel answers only COMMAND and COMMAND COUNT");
  call.reply.array(arities.size());
  for (const auto& [name, arity] : arities) {
    call.reply.array(7);
    call.reply.bulk(name);
    call.reply.integer(arity);
    call.reply.set(0);
    for (int key_position = 0; key_position < 3; ++key_position) call.reply.integer(0);
    call.reply.set(0);
  }
  return {};
}

constexpr std::string_view kQuick = " fast connection ";
constexpr std::string_view kSlow = " slow connection ";
constexpr std::string_view kPubSub = " pubsub slow ";

constexpr Command kConnectionCommands[] = {
    {"ping", "", 0, 1, kQuick, ping},
    {"auth", "", 1, 2, kQuick, auth},
    {"hello", "", 0, kAnyNumber, kQuick, hello},
    {"quit", "", 0, kAnyNumber, kQuick, quit},
    {"shutdown", "", 0, 3, kAdmin, shut_down},
    {"info", "", 0, kAnyNumber, " slow dangerous ", info},
    {"role", "", 0, 0, " admin fast dangerous ", role},
    {"command", "", 0, kAnyNumber, kSlow, command},
    {"subscribe", "", 1, kAnyNumber, kPubSub, subscribe<false>},
    {"psubscribe", "", 1, kAnyNumber, kPubSub, subscribe<true>},
    {"unsubscribe", "", 0, kAnyNumber, kPubSub, unsubscribe<false>},
    {"punsubscribe", "", 0, kAnyNumber, kPubSub, unsubscribe<true>},
    {"publish", "", 2, 2, " pubsub fast ", publish},
    {"client", "setname", 1, 1, kSlow, client_setname, "<name>: Names this connection."},
    {"client", "getname", 0, 0, kSlow, client_getname, ": This connection's name."},
    {"client", "setinfo", 2, 2, kSlow, client_setinfo, "LIB-NAME|LIB-VER <value>: Records the client library."},
    {"client", "id", 0, 0, kSlow, client_id, ": This connection's id."},
    {"client", "info", 0, 0, kSlow, client_info, ": Describes this connection."},
    {"client", "list", 0, 0, kAdmin, client_list, ": Describes every connection."},
    {"client", "kill", 2, 2, kAdmin, client_kill, "ID|ADDR|USER|TYPE <value>: Closes other connections."},
    {"client", "tracking", 1, kAnyNumber, kSlow, client_tracking, "ON|OFF [<option>...]: As on a node, with no keys."},
    {"client", "caching", 1, 1, kSlow, client_caching, "YES|NO: As on a node, with no keys."},
    {"client", "getredir", 0, 0, kSlow, client_getredir, ": The client that tracking is redirected to."},
    {"client", "trackinginfo", 0, 0, kSlow, client_trackinginfo, ": Describes this connection's tracking."},
    {"client", "no-evict", 1, 1, kAdmin, client_no_evict, "ON|OFF: Sets a flag. A sentinel evicts no client."},
    {"client", "reply", 1, 1, kSlow, client_reply, "ON|OFF|SKIP: Turns replies on or off, or skips the next."},
    {"client", "help", 0, 0, kSlow, [](const Call& call) { return write_help(call, "client"); }, ": This list."},
    {"acl", "whoami", 0, 0, " slow ", acl_whoami, ": This connection's user."},
    {"acl", "users", 0, 0, kAdmin, acl_list<false>, ": The users' names."},
    {"acl", "list", 0, 0, kAdmin, acl_list<true>, ": The users, with their rules."},
    {"acl", "setuser", 1, kAnyNumber, kAdmin, acl_setuser, "<name> <rule>...: Makes or edits a user on all sentinels."},
    {"acl", "deluser", 1, 1, kAdmin, acl_deluser, "<name>: Removes a user from all sentinels."},
    {"acl", "load", 0, 0, kAdmin, acl_load, ": Replaces the users with the ACL file's."},
    {"acl", "save", 0, 0, kAdmin, acl_save, ": Writes the users to this sentinel's ACL file."},
    {"acl", "help", 0, 0, " slow ", [](const Call& call) { return write_help(call, "acl"); }, ": This list."},
};

}  // namespace

std::span<const Command> connection_commands() { return kConnectionCommands; }

}  // namespace redoubt::sentinel
