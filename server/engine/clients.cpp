#include "server/engine/clients.h"

#include <algorithm>

#include "common/net/connection.h"
#include "common/net/event_loop.h"
#include "server/engine/dispatcher.h"
#include "server/engine/server.h"
#include "server/net/client_link.h"

namespace redoubt::server {

Clients::Clients(Server& server) : server_(server) {
  server.reset_stats.connect([this] { stats = {}; });
}

Clients::~Clients() {
  listed_.clear();  // The modules that listen for closing clients are gone by now.
  owned_.clear();
}

Client& Clients::accept(std::unique_ptr<net::Connection> connection) {
  auto made = std::make_unique<Client>(server_, Origin::kUser);
  Client& client = *made;
  client.remote = connection->remote();
  client.local = connection->local();
  client.link_ = std::make_unique<ClientLink>(client, std::move(connection));
  owned_.emplace(client.id, std::move(made));
  enlist(client);
  ++stats.accepted;
  accepted(client);
  return client;
}

void Clients::enlist(Client& client) { listed_.emplace(client.id, &client); }

Client* Clients::find(ClientId id) const {
  const auto found = listed_.find(id);
  return found == listed_.end() || found->second->closed() ? nullptr : found->second;
}

void Clients::for_each(FunctionRef<void(Client&)> visit) const {
  for (const auto& [id, client] : listed_) {
    if (!client->closed()) visit(*client);
  }
}

void Clients::close_all() {
  for (const auto& [id, client] : owned_) {
    if (client->kind == Client::Kind::kNormal) client->close();
  }
}

void Clients::end_transaction(Client& client) {
  client.transaction.reset();
  transaction_ended(client);
}

const OutputLimit& Clients::output_limit(const Client& client) const {
  if (client.kind == Client::Kind::kReplica) return limits.replica;
  return client.subscriptions > 0 || client.monitoring ? limits.pubsub : limits.normal;
}

void Clients::reap_soon(Client& client) {
  server_.dispatcher().when_idle([this, id = client.id] {
    if (const auto listed = listed_.find(id); listed != listed_.end()) forget(*listed->second);
    const auto destroyed_here = owned_.extract(id);
  });
}

void Clients::forget(Client& client) {
  if (listed_.erase(client.id) == 0) return;
  std::erase(holding_, &client);
  reset(client);
  closed(client);
}

void Clients::note_postponed(Client& client) {
  if (postponed_.empty() || postponed_.back() != client.id) postponed_.push_back(client.id);
}

void Clients::retry_postponed() {
  for (const ClientId id : std::exchange(postponed_, {})) {
    if (Client* client = find(id); client != nullptr && client->link()->postponed()) client->link()->pump();
  }
}

void Clients::release_output(Ticket ticket) {
  std::erase_if(holding_, [&](Client* client) { return !client->link()->release(ticket); });
}

void Clients::close_writers(Ticket up_to) {
  for (Client* client : holding_) {
    if (client->link()->holds_write(up_to)) client->close();
  }
}

void Clients::flush_soon(Client& client) {
  if (to_flush_.empty()) {
    server_.loop().post([this] {
      for (const ClientId id : std::exchange(to_flush_, {})) {
        if (Client* waiting = find(id)) waiting->link()->flush();
      }
    });
  }
  to_flush_.push_back(client.id);
}

}  // namespace redoubt::server
