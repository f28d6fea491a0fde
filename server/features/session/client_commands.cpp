#include "server/features/session/client_commands.h"

#include <algorithm>
#include <functional>

#include "common/net/connection.h"
#include "common/net/unix_address.h"
#include "server/engine/client_link.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/features/access/access.h"
#include "server/features/pubsub/pubsub.h"
#include "server/features/session/connection_commands.h"
#include "server/features/session/tracking.h"
#include "server/features/session/transactions.h"

namespace redoubt::server {
namespace {

using Filter = std::function<bool(const Client&)>;

std::string_view type_of(const Client& client) {
  if (client.kind != Client::Kind::kNormal) return client.kind == Client::Kind::kPrimary ? "master" : "replica";
  return client.subscriptions > 0 ? "pubsub" : "normal";
}

Result<Filter> type_filter(std::string_view name) {
  const std::string type = equals_ignore_case(name, "slave") ? "replica" : to_lower(name);
  if (type != "normal" && type != "master" && type != "replica" && type != "pubsub")
    return error("ERR Unknown client type '{}'", name);
  return [type](const Client& client) { return type_of(client) == type; };
}

std::string flags_of(const Client& client, const Tracking::Options* tracking) {
  const std::pair<bool, char> letters[] = {
      {client.monitoring, 'O'},
      {client.kind == Client::Kind::kReplica, 'S'},
      {client.kind == Client::Kind::kPrimary, 'M'},
      {client.subscriptions > 0, 'P'},
      {client.transaction != nullptr, 'x'},
      {client.suspended() || (client.connected() && client.link()->postponed()), 'b'},
      {tracking != nullptr, 't'},
      {tracking != nullptr && tracking->broken_redirect, 'R'},
      {tracking != nullptr && tracking->broadcast, 'B'},
      {net::is_unix_socket(client.remote), 'U'},
      {client.reads_from_replica, 'r'},
      {client.no_evict, 'e'},
      {client.no_touch, 'T'}};
  std::string flags;
  for (const auto& [set, letter] : letters) {
    if (set) flags += letter;
  }
  return flags.empty() ? "N" : flags;
}

Status id(Call& call) {
  call.reply.integer(static_cast<std::int64_t>(call.client.shown_id));
  return {};
}

Status info(Call& call) {
  call.reply.verbatim(call.owner<ClientCommands>().describe(call.client) + '\n');
  return {};
}

Status list(Call& call) {
  const ClientCommands& commands = call.owner<ClientCommands>();
  const Clients& clients = commands.clients();
  std::string text;
  if (call.args.accept("id", 1)) {
    while (!call.args.done()) {
      const Client* client = clients.find_shown(static_cast<ClientId>(TRY(call.args.integer("Invalid client ID"))));
      if (client != nullptr) text += commands.describe(*client) + '\n';
      TRY(call.check_reply_size(text.size()));  // One id may be named any number of times.
    }
  } else {
    const Filter wanted =
        call.argv.size() == 4 && call.args.accept("type") ? TRY(type_filter(call.args.next())) : nullptr;
    TRY(call.args.finish());
    clients.for_each([&](const Client& client) {
      if (!wanted || wanted(client)) text += commands.describe(client) + '\n';
    });
  }
  call.reply.verbatim(text);
  return {};
}

Result<Filter> read_filter(Call& call) {
  Args& args = call.args;
  if (args.accept("id", 1)) {
    const auto wanted = static_cast<ClientId>(TRY(args.integer_in(1, INT64_MAX, "client-id should be greater than 0")));
    return [wanted](const Client& client) { return client.shown_id == wanted; };
  }
  if (args.accept("maxage", 1)) {
    const std::int64_t seconds = TRY(args.integer("maxage is not an integer or out of range"));
    if (seconds <= 0) return error("ERR maxage should be greater than 0");
    return [seconds, now = call.owner<ClientCommands>().clock().now()](const Client& client) {
      return std::chrono::floor<Seconds>(now - client.created).count() >= seconds;
    };
  }
  if (args.accept("type", 1)) return type_filter(args.next());
  if (args.accept("addr", 1))
    return [address = args.next()](const Client& client) { return to_string(client.remote) == address; };
  if (args.accept("laddr", 1))
    return [address = args.next()](const Client& client) { return to_string(client.local) == address; };
  if (!args.accept("user", 1)) return syntax_error();
  const std::string_view name = args.next();
  if (!call.owner<ClientCommands>().access().users().contains(name)) return error("ERR No such user '{}'", name);
  return [name](const Client& client) { return client.user && client.user->name == name; };
}

Status kill(Call& call) {
  const bool by_address_alone = call.argv.size() == 3;
  bool spares_caller = !by_address_alone;
  std::vector<Filter> filters;
  if (by_address_alone)
    filters.emplace_back(
        [address = call.args.next()](const Client& client) { return to_string(client.remote) == address; });
  while (!call.args.done()) {
    if (call.args.accept("skipme", 1)) {
      spares_caller = call.args.accept("yes");
      if (!spares_caller && !call.args.accept("no")) return syntax_error();
    } else {
      filters.push_back(TRY(read_filter(call)));
    }
  }
  std::int64_t killed = 0;
  call.owner<ClientCommands>().clients().for_each([&](Client& client) {
    const bool caller = &client == &call.client;
    if ((caller && spares_caller) ||
        !std::ranges::all_of(filters, [&](const Filter& filter) { return filter(client); }))
      return;
    caller ? client.close_after_reply() : client.close();
    ++killed;
  });
  if (by_address_alone && killed == 0) return error("ERR No such client");
  by_address_alone ? call.reply.ok() : call.reply.integer(killed);
  return {};
}

Status unblock(Call& call) {
  if (call.argv.size() > 4) return bad_subcommand(call.argv);
  const bool with_error = call.argv.size() == 4 && equals_ignore_case(call.argv[3], "error");
  if (call.argv.size() == 4 && !with_error && !equals_ignore_case(call.argv[3], "timeout")) {
    return error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  Client* client = call.owner<ClientCommands>().clients().find_shown(static_cast<ClientId>(TRY(call.args.integer())));
  const bool unblocks = client != nullptr && client->may_time_out();
  if (unblocks && with_error) {
    const Error failure{"UNBLOCKED client unblocked via CLIENT UNBLOCK"};
    Dispatcher& dispatcher = call.owner<ClientCommands>().dispatcher();
    if (client->blocked_on_keys) dispatcher.count_unserved(*client, *client->last_command, &failure);
    client->resume([&](resp::Writer& reply) { reply.error(failure.message); });
  } else if (unblocks) {
    client->time_out();
  }
  call.reply.integer(unblocks ? 1 : 0);
  return {};
}

Status setname(Call& call) {
  TRY(set_client_name(call.client, call.args.next()));
  call.reply.ok();
  return {};
}

Status getname(Call& call) {
  call.client.name.empty() ? call.reply.null() : call.reply.bulk(call.client.name);
  return {};
}

Status setinfo(Call& call) {
  std::string* const field = call.args.accept("lib-name")  ? &call.client.library_name
                             : call.args.accept("lib-ver") ? &call.client.library_version
                                                           : nullptr;
  if (field == nullptr) return error("ERR Unrecognized option '{}'", call.argv[2]);
  if (!is_plain_word(call.argv[3]))
    return error("ERR {} cannot contain spaces, newlines or special characters.", call.argv[2]);
  *field = call.argv[3];
  call.reply.ok();
  return {};
}

Status reply_mode(Call& call) {
  Client::Replies& replies = call.client.replies;
  if (call.args.accept("on")) {
    replies = Client::Replies::kOn;
    call.reply.ok();
  } else if (call.args.accept("off")) {
    replies = Client::Replies::kOff;
  } else if (!call.args.accept("skip")) {
    return syntax_error();
  } else if (replies != Client::Replies::kOff) {
    replies = Client::Replies::kSkipNext;
  }
  return {};
}

template <bool Client::* kSwitch>
Status toggle(Call& call) {
  const bool on = call.args.accept("on");
  if (!on && !call.args.accept("off")) return syntax_error();
  call.client.*kSwitch = on;
  call.reply.ok();
  return {};
}

constexpr Command kClientCommands[] = {
    client_command("client|id", exactly(2), id, "", "Tells the connection's id."),
    client_command("client|info", exactly(2), info, "", "Describes the connection."),
    client_command("client|setname", exactly(3), setname, "name", "Names the connection."),
    client_command("client|getname", exactly(2), getname, "", "Tells the connection's name."),
    client_command("client|setinfo", exactly(4), setinfo, "<LIB-NAME name | LIB-VER version>",
                   "Records which library the client is."),
    client_command("client|reply", exactly(3), reply_mode, "<ON | OFF | SKIP>",
                   "Switches the connection's replies on or off."),
    client_command("client|no-touch", exactly(3), toggle<&Client::no_touch>, "<ON | OFF>",
                   "Keeps the connection's commands from counting as uses of keys."),
    client_command("client|no-evict", exactly(3), toggle<&Client::no_evict>, "<ON | OFF>",
                   "Exempts the connection from maxmemory-clients.", Flag::kAdmin),
    client_command("client|list", at_least(2), list, "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID id [id ...]]",
                   "Describes the connections.", Flag::kAdmin),
    client_command("client|kill", at_least(3), kill,
                   "<address | [ID id] [TYPE type] [USER username] [ADDR address] [LADDR address] [SKIPME <YES | NO>] "
                   "[MAXAGE seconds]>",
                   "Closes connections.", Flag::kAdmin),
    client_command("client|unblock", at_least(3), unblock, "id [TIMEOUT | ERROR]", "Ends another client's wait.",
                   Flag::kAdmin),
};

}  // namespace

ClientCommands::ClientCommands(Registry& registry, const Clock& clock, Dispatcher& dispatcher, Clients& clients,
                               Access& access, const PubSub& pubsub, const Tracking& tracking,
                               const Transactions& transactions)
    : clock_(clock),
      dispatcher_(dispatcher),
      clients_(clients),
      access_(access),
      pubsub_(pubsub),
      tracking_(tracking),
      transactions_(transactions) {
  registry.commands.add("connection", kClientCommands, this);
  access.describe_client = [this](const Client& client) { return describe(client); };
}

std::string ClientCommands::describe(const Client& client) const {
  const ClientLink* link = client.connected() ? client.link() : nullptr;
  const Instant now = clock_.now();
  const auto seconds_since = [&](Instant then) { return std::chrono::floor<Seconds>(now - then).count(); };
  const auto subscribed = [&](PubSub::Kind kind) { return pubsub_.subscriptions(client, kind).size(); };
  const Tracking::Options* tracking = tracking_.options_of(client);
  const std::size_t waiting = link == nullptr ? 0 : link->connection().input().size();
  const std::size_t room = link == nullptr ? 0 : link->connection().input().capacity() - waiting;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} multi={} watch={} "
      "qbuf={} "
      "qbuf-free={} argv-mem=0 multi-mem={} obl=0 oll={} omem={} tot-mem={} events={} cmd={} user={} redir={} resp={} "
      "lib-name={} lib-ver={} tot-net-in={} tot-net-out={} tot-cmds={}",
      static_cast<std::uint64_t>(client.shown_id), to_string(client.remote), to_string(client.local),
      link == nullptr ? -1 : link->connection().descriptor(), client.name, seconds_since(client.created),
      seconds_since(client.last_active), flags_of(client, tracking), client.db, subscribed(PubSub::Kind::kChannel),
      subscribed(PubSub::Kind::kPattern), subscribed(PubSub::Kind::kShard),
      client.transaction ? std::ssize(client.transaction->queue) : -1, transactions_.watched_by(client), waiting, room,
      client.transaction ? client.transaction->bytes : 0, client.output_size() > 0 ? 1 : 0, client.output_size(),
      link == nullptr ? 0 : link->memory_usage(), client.output_size() > 0 ? "rw" : "r",
      client.last_command == nullptr ? "NULL" : client.last_command->name,
      client.user ? client.user->name : "(superuser)",
      tracking == nullptr ? -1 : static_cast<std::int64_t>(tracking->redirect), static_cast<int>(client.protocol()),
      client.library_name, client.library_version, link == nullptr ? 0 : link->bytes_in(),
      link == nullptr ? 0 : link->bytes_out(), client.commands_run);
}

}  // namespace redoubt::server
