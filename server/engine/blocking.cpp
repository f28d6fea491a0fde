#include "server/engine/blocking.h"

#include <algorithm>

#include "server/data/keyspace/context.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"

namespace redoubt::server {

Blocking::Blocking(Registry& registry, Databases& databases, Dispatcher& dispatcher)
    : databases_(databases), dispatcher_(dispatcher) {
  dispatcher.context.block = std::bind_front(&Blocking::block, this);
  databases.context().key_changed.connect([this](Db& db, const Key& key) { wake(db.index(), key.name); });
  databases.context().keys_replaced.connect([this](Db& db) {
    for (auto queue = queues_.lower_bound({db.index(), ""}); queue != queues_.end() && queue->first.first == db.index();
         ++queue) {
      mark_ready(queue);
    }
  });
  dispatcher.settling.connect([this] { serve_ready(); });
  dispatcher.reconsidering.connect([this] { reconsider(); });
  registry.info.add("Clients", [this](InfoWriter& info) {
    info.field("total_blocking_keys", queues_.size());
    info.field("total_blocking_keys_on_nokey",
               std::ranges::count_if(queues_, [](const auto& queue) { return queue.second.woken_by_delete > 0; }));
  });
}

void Blocking::block(Client& client, BlockRequest request) {
  client.blocked_on_keys = true;
  if (waiters_.contains(&client)) return;
  const std::vector<std::string_view> argv(request.argv.begin(), request.argv.end());
  Waiter& waiter = waiters_[&client] = {client.last_command, std::make_shared<StoredRequest>(argv), request.type,
                                        request.wake_on_delete, ++last_turn_};
  for (const std::string_view key : request.keys) {
    const auto queue = queues_.try_emplace({client.db, std::string(key)}).first;
    if (!queue->second.clients.emplace(waiter.turn, &client).second) continue;
    queue->second.woken_by_delete += waiter.wake_on_delete ? 1 : 0;
    waiter.places.push_back(queue);
  }
  client.suspend({.timeout = request.timeout,
                  .on_timeout =
                      [this, &client, command = waiter.command](resp::Writer& reply) {
                        dispatcher_.count_unserved(client, *command);
                        reply.null_array();
                      },
                  .on_end = [this, &client] { forget(client); }});
}

void Blocking::wake(int db, std::string_view key) {
  if (queues_.empty()) return;
  if (const auto queue = queues_.find({db, std::string(key)}); queue != queues_.end()) mark_ready(queue);
}

void Blocking::mark_ready(Queues::iterator queue) {
  if (std::exchange(queue->second.ready, true)) return;
  ready_.push_back(queue->first);
  dispatcher_.settle_soon();
}

void Blocking::serve_ready() {
  for (const Place& place : std::exchange(ready_, {})) serve(place);
}

void Blocking::serve(const Place& place) {
  auto queue = queues_.find(place);
  if (queue != queues_.end()) queue->second.ready = false;
  const Key key(place.second);
  const KeyTable& table = databases_[place.first].table();
  // Serving a client takes it out of the queue, and taking the last one out destroys the queue.
  for (std::uint64_t turn = 0; queue != queues_.end(); queue = queues_.find(place)) {
    const Record* record = table.find(key);
    const auto next = queue->second.clients.upper_bound(turn);
    if (next == queue->second.clients.end() || (record == nullptr && queue->second.woken_by_delete == 0)) return;
    turn = next->first;
    const Waiter& waiter = waiters_.at(next->second);
    if (waiter.wake_on_delete || (record != nullptr && record->type() == waiter.type)) retry(*next->second);
  }
}

void Blocking::retry(Client& client) {
  const Waiter& waiter = waiters_.at(&client);
  const std::shared_ptr<const StoredRequest> stored = waiter.request;
  client.blocked_on_keys = false;
  const Dispatcher::Outcome outcome = dispatcher_.execute(client, stored->argv(), {waiter.command, nullptr});
  if (outcome == Dispatcher::Outcome::kPostponed) client.blocked_on_keys = true;
  if (!client.blocked_on_keys) client.resume();
}

void Blocking::reconsider() {
  std::vector<Client*> clients;
  for (const auto& [client, waiter] : waiters_) clients.push_back(client);
  std::ranges::sort(clients, {}, &Client::id);
  for (Client* client : clients) {
    const auto found = waiters_.find(client);
    if (found == waiters_.end()) continue;
    const Waiter& waiter = found->second;
    const Verdict verdict =
        dispatcher_.ask_gates(dispatcher_.request_for(*client, *waiter.command, waiter.request->argv()));
    if (!verdict.refusal) continue;
    const bool demoted = verdict.refusal->message.starts_with("READONLY");
    dispatcher_.reject(
        *client, waiter.command,
        demoted ? error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
                : *verdict.refusal);
    client->resume();
  }
  // A waiter that a gate postponed has missed its turn.
  for (auto queue = queues_.begin(); queue != queues_.end(); ++queue) mark_ready(queue);
}

void Blocking::forget(Client& client) {
  client.blocked_on_keys = false;
  const auto waiter = waiters_.extract(&client);
  for (const auto queue : waiter.mapped().places) {
    queue->second.clients.erase(waiter.mapped().turn);
    queue->second.woken_by_delete -= waiter.mapped().wake_on_delete ? 1 : 0;
    if (queue->second.clients.empty()) queues_.erase(queue);
  }
}

}  // namespace redoubt::server
