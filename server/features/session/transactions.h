// MULTI, EXEC and WATCH. The dispatcher does the queueing.
#pragma once

#include <utility>

#include "common/base/buffer_memory.h"
#include "server/engine/call.h"

namespace redoubt::server {

class Clients;
class Dispatcher;
struct Registry;

class Transactions {
 public:
  Transactions(Registry& registry, Databases& databases, Dispatcher& dispatcher, Clients& clients);

  Dispatcher& dispatcher() const { return dispatcher_; }
  Clients& clients() const { return clients_; }

  void watch(Client& client, const Key& key);
  void unwatch(Client& client);
  // Whether a watched key has changed or expired since WATCH.
  bool spoiled(Client& client) const;
  std::size_t watched_by(const Client& client) const;

 private:
  using Place = std::pair<int, buffer::String>;  // A database and a key.
  struct Watcher {
    buffer::Vector<std::pair<Place, bool>> places;  // With whether the key existed.
    bool spoiled = false;
  };

  void spoil(const buffer::Set<Client*>& clients);
  void spoil_existing(Db& db);

  Databases& databases_;
  Dispatcher& dispatcher_;
  Clients& clients_;
  buffer::Map<Place, buffer::Set<Client*>> watched_;
  buffer::HashMap<const Client*, Watcher> watchers_;
};

}  // namespace redoubt::server
