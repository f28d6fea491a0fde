#include "server/engine/clients.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/net/connection.h"
#include "server/engine/registry.h"

namespace redoubt::server {

Clients::Clients(Registry& registry, net::Scheduler& scheduler) : scheduler_(scheduler) {
  registry.reset_stats.connect([this] { stats = {}; });
}

Clients::~Clients() {
  listed_.clear();  // The modules that listen for closing clients are gone by now.
  owned_.clear();
}

Client& Clients::accept(FunctionRef<std::unique_ptr<ClientLink>(Client&)> make_link) {
  auto made = std::make_unique<Client>(*this, Origin::kUser);
  Client& client = *made;
  client.link_ = make_link(client);
  client.remote = client.link_->connection().remote();
  client.local = client.link_->connection().local();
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

Client* Clients::find_shown(ClientId id) const {
  if (Client* client = find(id); client != nullptr && client->shown_id == id) return client;
  const auto found = std::ranges::find_if(
      listed_, [&](const auto& entry) { return entry.second->shown_id == id && !entry.second->closed(); });
  return found == listed_.end() ? nullptr : found->second;
}

void Clients::for_each(FunctionRef<void(Client&)> visit) const {
  for (const auto& [id, client] : listed_) {
    if (!client->closed()) visit(*client);
  }
}

void Clients::close_all() {
  for (const auto& [id, client] : owned_) {
    if (client->kind == Client::Kind::kNormal) client->interrupt();
  }
}

void Clients::close_largest(std::size_t most_bytes, std::size_t spared_bytes, std::string_view reason) {
  std::vector<std::pair<std::size_t, Client*>> sizes;
  std::size_t total = 0;
  for_each([&](Client& client) {
    if (client.connected() && !client.no_evict && client.link()->memory_usage() >= spared_bytes)
      total += sizes.emplace_back(client.link()->memory_usage(), &client).first;
  });
  if (total <= most_bytes) return;
  std::ranges::sort(sizes, std::greater());
  for (auto largest = sizes.begin(); total > most_bytes; ++largest) {
    log::warn("closing client {}: {}", to_string(largest->second->remote), reason);
    largest->second->close();
    if (largest->second->running == 0) largest->second->output().clear();
    ++stats.evicted;
    total -= largest->first;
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
  scheduler_.post([this, id = client.id] {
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
    if (client->link()->holds_write(up_to)) client->interrupt();
  }
}

void Clients::flush_soon(Client& client) {
  if (to_flush_.empty()) {
    scheduler_.post(
        [this] {
          for (const ClientId id : std::exchange(to_flush_, {})) {
            if (Client* waiting = find(id)) waiting->link()->flush();
          }
        },
        net::Urgency::kUrgent);
  }
  to_flush_.push_back(client.id);
}

}  // namespace redoubt::server
