// The node's clients, and the limits that they are kept within.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/base/signal.h"
#include "common/net/scheduler.h"
#include "server/engine/client.h"

namespace redoubt::server {

struct Registry;

struct OutputLimit {
  std::int64_t hard_bytes = 0;  // Zero means none.
  std::int64_t soft_bytes = 0;
  Seconds soft_time{0};
};

class Clients {
 public:
  Clients(Registry& registry, net::Scheduler& scheduler);
  ~Clients();

  Client& accept(FunctionRef<std::unique_ptr<ClientLink>(Client&)> make_link);
  // Lists a client that the caller owns, until it is destroyed. If someone closes it, `closed` tells.
  void enlist(Client& client);

  Client* find(ClientId id) const;                        // Null once it is closed.
  Client* find_shown(ClientId id) const;                  // By Client::shown_id.
  void for_each(FunctionRef<void(Client&)> visit) const;  // In order of id. The visitor may close clients.
  std::size_t connected() const { return owned_.size(); }
  // So much waits in clients' buffers that those who add to it are slowed.
  bool crowded() const { return backlog_ > limits.backlog_bytes; }
  std::size_t backlog() const { return backlog_; }
  // Every connected client, without its unsent output.
  void close_all();
  // Largest first, until those whose buffers take at least `spared_bytes` hold no more than `most_bytes` together.
  void close_largest(std::size_t most_bytes, std::size_t spared_bytes, std::string_view reason);
  void end_transaction(Client& client);
  const OutputLimit& output_limit(const Client& client) const;

  Signal<Client&> accepted;
  Signal<Client&> closed;  // On the loop's next turn after close(), or when a client is destroyed.
  Signal<Client&> reset;   // RESET, and just before `closed`.
  Signal<Client&> transaction_ended;

  struct Limits {
    std::int64_t query_buffer_bytes = 1LL << 30;
    std::size_t backlog_bytes = 64 << 20;
    OutputLimit normal;
    OutputLimit replica{256 << 20, 64 << 20, Seconds(60)};
    OutputLimit pubsub{32 << 20, 8 << 20, Seconds(60)};  // Also monitors.
  };
  Limits limits;

  struct Stats {
    std::uint64_t accepted = 0;
    std::uint64_t rejected = 0;
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
    std::uint64_t writes = 0;
    std::uint64_t query_limit_closes = 0;
    std::uint64_t output_limit_closes = 0;
    std::uint64_t evicted = 0;
  };
  Stats stats;

 private:
  friend class Client;
  friend class ClientConnection;
  friend class Dispatcher;
  friend class OutputHold;

  ClientId next_id() { return ClientId{++last_id_}; }
  void reap_soon(Client& client);
  void forget(Client& client);
  void note_postponed(Client& client);
  void retry_postponed();
  void note_holding(Client& client) { holding_.push_back(&client); }
  void release_output(Ticket ticket);
  void close_writers(Ticket up_to);
  void flush_soon(Client& client);

  net::Scheduler& scheduler_;
  std::uint64_t last_id_ = 0;
  std::size_t backlog_ = 0;  // The waiting requests and unsent output of all clients.
  std::map<ClientId, Client*> listed_;
  std::vector<ClientId> postponed_;
  std::vector<Client*> holding_;
  std::vector<ClientId> to_flush_;
  std::map<ClientId, std::unique_ptr<Client>> owned_;
};

}  // namespace redoubt::server
