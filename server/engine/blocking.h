// Clients that wait for keys. When a key changes, its waiters' commands run again, in the order that they blocked,
// after the command that changed it is over.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/engine/call.h"
#include "server/engine/transaction.h"

namespace redoubt::server {

class Dispatcher;
struct Registry;

class Blocking {
 public:
  Blocking(Registry& registry, Databases& databases, Dispatcher& dispatcher);

  // The key's waiters try again, although its value is as it was.
  void wake(int db, std::string_view key);

 private:
  using Place = std::pair<int, std::string>;  // A database and a key.
  struct Queue {
    std::map<std::uint64_t, Client*> clients;  // By turn.
    std::size_t woken_by_delete = 0;
    bool ready = false;
  };
  using Queues = std::map<Place, Queue>;
  struct Waiter {
    const Command* command;
    std::shared_ptr<const StoredRequest> request;
    ValueType type;
    bool wake_on_delete;
    std::uint64_t turn;
    std::vector<Queues::iterator> places;
  };

  void block(Client& client, BlockRequest request);
  void mark_ready(Queues::iterator queue);
  void serve_ready();
  void serve(const Place& place);
  void retry(Client& client);
  void reconsider();
  void forget(Client& client);

  Databases& databases_;
  Dispatcher& dispatcher_;
  Queues queues_;
  std::unordered_map<Client*, Waiter> waiters_;
  std::vector<Place> ready_;
  std::uint64_t last_turn_ = 0;
};

}  // namespace redoubt::server
