#include "tests/sim/actors/clients.h"

namespace redoubt::sim {
namespace {

constexpr Millis kLongestThought{40};
constexpr Millis kClientPatience{100};

}  // namespace

Clients::Clients(Fleet& fleet) : fleet_(fleet), world_(fleet.world) {
  for (Client& client : clients_) move_on(client, 0);
}

bool Clients::wrote_every_key_since(Instant then) const { return std::ranges::min(last_write_) > then; }

NodeHost& Clients::route(Client& client, std::size_t key) {
  NodeHost*& host = client.routes[key];
  if (host == nullptr && world_.chance(0.8)) host = fleet_.primary_of(owner_of(fleet_.oracle.topology(), key));
  if (host == nullptr) host = &fleet_.any_of(fleet_.nodes);
  return *host;
}

void Clients::move_on(Client& client, std::uint64_t turn) {
  if (client.turn != turn) return;
  ++client.turn;
  world_.after(world_.up_to(kLongestThought), [this, &client] { call(client); });
}

void Clients::call(Client& client) {
  const std::size_t key = world_.random.below(kKeys);
  const std::optional<Value> written = world_.chance(0.5) ? std::optional(++last_value_) : std::nullopt;
  const std::size_t call = fleet_.oracle.on_call(key, written);
  const std::uint64_t turn = client.turn;
  NodeHost& host = route(client, key);

  // An answer still counts after the client has stopped waiting for it.
  const auto on_reply = [=, this, &client, &host, began = world_.now()](std::optional<Value> seen) {
    if (seen) {
      world_.trace("key {} at {}: saw {}, wrote {}", key, host.address.host, *seen, written.value_or(0));
      fleet_.oracle.on_return(key, call, *seen);
      if (written) last_write_[key] = std::max(last_write_[key], began);
    } else {
      fleet_.oracle.on_refused(key, call);
      client.routes[key] = nullptr;
    }
    move_on(client, turn);
  };
  const auto reply = [this, on_reply](std::optional<Value> seen) {
    world_.after(world_.up_to(Micros(300)), [on_reply, seen] { on_reply(seen); });
  };
  world_.after(host, world_.up_to(Micros(300)), [=, &host] { host.node().execute({key, written, reply}); });
  world_.after(kClientPatience, [=, this, &client] {
    if (client.turn == turn && world_.chance(0.5)) client.routes[key] = nullptr;
    move_on(client, turn);
  });
}

}  // namespace redoubt::sim
