// A client's connection: reads requests in batches, runs them, and sends the output that may leave.
// - A batch is parsed as views, its keys are prefetched, its requests run in order, and the socket is written once.
// - Output is held or free as a whole prefix: `released_` bytes at the front of the client's buffer may be sent.
// - A client with much output waiting is throttled: it runs nothing more. Its requests are still read, since it may
// read
//   only once it has written them all; but while the node is crowded, they are read slowly.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/base/buffer_memory.h"
#include "common/resp/request_parser.h"
#include "server/engine/client.h"
#include "server/engine/output_hold.h"
#include "server/net/nap_policy.h"

namespace redoubt::server {

class Clients;
class Lookahead;
class Turns;

class ClientLink {
 public:
  static constexpr std::size_t kLargeBufferBytes = 256 * 1024;
  using Receiver = std::function<void(std::unique_ptr<net::Connection>)>;

  ClientLink(Client& client, std::unique_ptr<net::Connection> connection);
  ~ClientLink();

  void pump();
  void pump_soon();
  void look_ahead(Lookahead& lookahead);  // Adds the next request, and leaves it unread.
  bool postponed() const { return postponed_; }
  bool paced() const { return paced_; }
  void allow_input(std::size_t bytes);  // To a paced client.
  // Reads no more requests. Once the output is sent, closes or hands the connection to `receiver`.
  void finish(Receiver receiver);

  // The client's output has grown.
  void replied(bool reveals_data, bool wrote);
  void pushed(std::size_t bytes);
  void flush();
  // Returns whether anything is still held.
  bool release(Ticket ticket);
  bool holds_write(Ticket up_to) const;
  // Closes the client if its output has been too large for too long.
  void enforce_output_limit();

  net::Connection& connection() const { return *connection_; }
  std::size_t input_size() const;
  std::size_t memory_usage() const;
  std::uint64_t bytes_in() const { return bytes_in_; }
  std::uint64_t bytes_out() const { return bytes_out_; }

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

  Client& client_;
  Clients& clients_;
  OutputHold& output_hold_;
  Turns& turns_;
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
