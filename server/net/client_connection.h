// A client's connection: reads requests in batches, runs them, and sends the output that may leave.
// - A batch is parsed as views, its keys are prefetched, its requests run in order, and the socket is written once.
// - Output is held or free as a whole prefix: `released_` bytes at the front of the client's buffer may be sent.
// - A client with much output waiting is throttled: it runs nothing more. Its requests are still read, because it may
//   not read a reply until it has written them all. While the node is crowded, they are read slowly (it is "paced").
// - The connection is urgent, so that a client can get BUSY from a long script, and can kill it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/base/buffer_memory.h"
#include "common/net/connection.h"
#include "common/resp/request_parser.h"
#include "server/engine/client.h"
#include "server/engine/output_hold.h"
#include "server/net/nap_policy.h"

namespace redoubt::server {

class BufferBudget;
class ClientLimits;
class Clients;
class CommandTable;
class Databases;
class Dispatcher;
class Turns;
struct NodeFacts;

class ClientConnection final : public ClientLink {
 public:
  // The same for all of a node's connections.
  struct Services {
    net::Scheduler& scheduler;
    const NodeFacts& facts;
    const CommandTable& commands;
    Databases& databases;
    Dispatcher& dispatcher;
    Clients& clients;
    OutputHold& output_hold;
    Turns& turns;
    BufferBudget& budget;
    ClientLimits& limits;
  };

  ClientConnection(const Services& services, Client& client, std::unique_ptr<net::Connection> connection);
  ~ClientConnection() override;

  void pump() override;
  void pump_soon() override;
  void look_ahead(Lookahead& lookahead) override;
  bool postponed() const override { return postponed_; }
  bool paced() const override { return paced_; }
  void allow_input(std::size_t bytes) override;
  void finish(Receiver receiver) override;
  void replied(bool reveals_data, bool wrote) override;
  void pushed(std::size_t bytes) override;
  void flush() override;
  bool release(Ticket ticket) override;
  bool holds_write(Ticket up_to) const override;
  void enforce_output_limit() override;
  net::Connection& connection() const override { return *connection_; }
  std::size_t input_size() const override;
  std::size_t memory_usage() const override;
  std::uint64_t bytes_in() const override { return bytes_in_; }
  std::uint64_t bytes_out() const override { return bytes_out_; }

 private:
  struct Held {
    Ticket ticket;
    std::uint64_t end;  // Counted from the first byte ever sent.
    bool wrote;
  };

  void on_data();
  void on_input_end();
  void finish_if_waiting_in_vain();
  void regulate_input();
  bool has_room_for_input();
  void count_backlog();
  void count_overhead();
  std::size_t throttle_bytes() const;
  bool may_run() const;
  bool run_batch();
  void hold(bool wrote);

  const Services& services_;
  Client& client_;
  Clients& clients_;
  OutputHold& output_hold_;
  std::unique_ptr<net::Connection> connection_;
  resp::RequestParser parser_;
  std::vector<std::string_view> arguments_;
  buffer::Vector<Held> held_;
  std::uint64_t released_ = 0;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
  std::size_t unread_pushes_ = 0;  // At most this much of the output is messages.
  std::size_t backlog_ = 0;        // Its part of Clients::backlog().
  std::size_t input_allowed_ = 0;  // While it is paced.
  buffer::Charge overhead_;
  std::optional<Instant> over_soft_limit_since_;
  NapPolicy::Window last_counted_{};
  Receiver receiver_;
  bool pumping_ = false;
  bool pump_posted_ = false;
  bool postponed_ = false;
  bool throttled_ = false;
  bool paced_ = false;
  bool finishing_ = false;
  bool input_ended_ = false;
  bool flush_scheduled_ = false;
  bool listed_as_holding_ = false;
};

}  // namespace redoubt::server
