#include "server/features/session/transactions.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/resp/errors.h"
#include "server/data/keyspace/context.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"

namespace redoubt::server {
namespace {

Status multi(Call& call) {
  if (call.client.transaction) return Error{resp::kNestedMulti};
  call.client.transaction = std::make_unique<Transaction>();
  call.reply.ok();
  return {};
}

Status discard(Call& call) {
  if (!call.client.transaction) return Error{resp::kDiscardWithoutMulti};
  call.owner<Transactions>().clients().end_transaction(call.client);
  call.reply.ok();
  return {};
}

Status exec(Call& call) {
  Client& client = call.client;
  if (!client.transaction) return Error{resp::kExecWithoutMulti};
  const std::unique_ptr<Transaction> transaction = std::move(client.transaction);
  const bool spoiled = call.owner<Transactions>().spoiled(client);
  call.owner<Transactions>().clients().end_transaction(client);
  if (transaction->failed) return Error{resp::kEarlierErrors};
  if (spoiled) {
    call.reply.null_array();
    return {};
  }
  Dispatcher& dispatcher = call.owner<Transactions>().dispatcher();
  call.reply.array(transaction->queue.size());
  const resp::Writer::Mark replies = call.reply.mark();
  client.in_exec = true;
  for (const Transaction::Queued& queued : transaction->queue) {
    const Request request = dispatcher.request_for(client, *queued.command, queued.request.argv());
    // Permissions may have changed since the command was queued.
    if (const Verdict verdict = dispatcher.ask_gate(GateOrder::kAccess, request); verdict.refusal) {
      dispatcher.reject(client, queued.command, *verdict.refusal);
    } else if (dispatcher.run(request) == Dispatcher::Outcome::kFailed && client.origin == Origin::kStream) {
      break;  // It succeeded on the primary, so what follows might act on the wrong data.
    }
    // The transaction must run to its end, even once its replies are more than the node will keep.
    const auto wants_replies = [&] { return !client.closed() || (client.interrupted && client.is_proxied()); };
    if (client.link() != nullptr && wants_replies() && !call.check_reply_size()) {
      log::warn("closing client {}: its transaction's replies exceed twice proto-max-bulk-len",
                to_string(client.remote));
      client.interrupted = false;
      client.close();
    }
    if (!wants_replies()) call.reply.rewind(replies);
  }
  client.in_exec = false;
  return {};
}

constexpr Flag kExecFlags = Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kSkipSlowlog | Flag::kNotQueued;

Flag exec_flags(const Command&, const Client& client, Argv) {
  if (!client.transaction) return kExecFlags;
  constexpr Flag kOwn = Flag::kNoAuth | Flag::kAllowBusy | Flag::kLoading | Flag::kStale | Flag::kAdmin | Flag::kFast;
  return without(kExecFlags, client.transaction->any_lacks) | without(client.transaction->any_has, kOwn);
}

Status watch(Call& call) {
  if (call.client.transaction) return Error{resp::kWatchInMulti};
  while (!call.args.done()) call.owner<Transactions>().watch(call.client, call.args.key());
  call.reply.ok();
  return {};
}

Status unwatch(Call& call) {
  call.owner<Transactions>().unwatch(call.client);
  call.reply.ok();
  return {};
}

constexpr Flag kControl = Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kFast | Flag::kAllowBusy;

constexpr Command kTransactionsCommands[] = {
    {.name = "multi",
     .arity = exactly(1),
     .flags = kControl | Flag::kNotQueued,
     .acl = Acl::kTransaction,
     .handler = multi,
     .summary = "Begins queueing commands for a transaction."},
    {.name = "discard",
     .arity = exactly(1),
     .flags = kControl | Flag::kNotQueued,
     .acl = Acl::kTransaction,
     .handler = discard,
     .summary = "Drops the queued commands."},
    {.name = "exec",
     .arity = exactly(1),
     .flags = kExecFlags,
     .acl = Acl::kTransaction,
     .handler = exec,
     .flags_of_call = exec_flags,
     .summary = "Runs the queued commands with nothing in between."},
    {.name = "watch",
     .arity = at_least(2),
     .flags = kControl | Flag::kNotQueued,
     .keys = kAllKeys,
     .access = "n",
     .acl = Acl::kTransaction,
     .handler = watch,
     .syntax = "key [key ...]",
     .summary = "Makes the next EXEC run nothing if one of these keys changes first."},
    {.name = "unwatch",
     .arity = exactly(1),
     .flags = kControl,
     .acl = Acl::kTransaction,
     .handler = unwatch,
     .summary = "Forgets the watched keys."},
};

}  // namespace

Transactions::Transactions(Registry& registry, Databases& databases, Dispatcher& dispatcher, Clients& clients)
    : databases_(databases), dispatcher_(dispatcher), clients_(clients) {
  registry.commands.add("transactions", kTransactionsCommands, this);
  KeyspaceContext& keyspace = databases.context();
  keyspace.key_changed.connect([this](Db& db, const Key& key) {
    if (watched_.empty()) return;
    if (const auto found = watched_.find(Place(db.index(), key.name)); found != watched_.end()) spoil(found->second);
  });
  keyspace.keys_leaving.connect([this](Db& db, const SlotMask* doomed) {
    if (doomed == nullptr) return spoil_existing(db);
    for (const auto& [place, clients] : watched_) {
      if ((*doomed)[index_of(slot_of(place.second))]) spoil(clients);
    }
  });
  keyspace.keys_replaced.connect([this](Db& db) { spoil_existing(db); });
  clients.transaction_ended.connect([this](Client& client) { unwatch(client); });
  clients.reset.connect([this](Client& client) { clients_.end_transaction(client); });
  registry.info.add("Clients", [this](InfoWriter& info) {
    info.field("watching_clients", watchers_.size());
    info.field("total_watched_keys", watched_.size());
  });
}

void Transactions::watch(Client& client, const Key& key) {
  const bool exists = databases_[client.db].find_quietly(key) != nullptr;
  Place place{client.db, key.name};
  if (watched_[place].insert(&client).second) watchers_[&client].places.emplace_back(std::move(place), exists);
}

void Transactions::unwatch(Client& client) {
  const auto watcher = watchers_.extract(&client);
  if (watcher.empty()) return;
  for (const auto& [place, existed] : watcher.mapped().places) {
    const auto found = watched_.find(place);
    found->second.erase(&client);
    if (found->second.empty()) watched_.erase(found);
  }
}

bool Transactions::spoiled(Client& client) const {
  const auto watcher = watchers_.find(&client);
  if (watcher == watchers_.end()) return false;
  return watcher->second.spoiled || std::ranges::any_of(watcher->second.places, [&](const auto& watched) {
           const auto& [place, existed] = watched;
           return existed && databases_[place.first].find_quietly(Key(place.second)) == nullptr;
         });
}

std::size_t Transactions::watched_by(const Client& client) const {
  const auto watcher = watchers_.find(&client);
  return watcher == watchers_.end() ? 0 : watcher->second.places.size();
}

void Transactions::spoil(const buffer::Set<Client*>& clients) {
  for (Client* client : clients) watchers_.at(client).spoiled = true;
}

void Transactions::spoil_existing(Db& db) {
  for (const auto& [place, clients] : watched_) {
    if (place.first == db.index() && db.table().find(Key(place.second)) != nullptr) spoil(clients);
  }
}

}  // namespace redoubt::server
