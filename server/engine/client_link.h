// A client's connection, as the engine sees it. net/client_connection.h has the real one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace redoubt::net {
class Connection;
}

namespace redoubt::server {

class Lookahead;
enum class Ticket : std::uint64_t;

class ClientLink {
 public:
  static constexpr std::size_t kLargeBufferBytes = 256 * 1024;
  using Receiver = std::function<void(std::unique_ptr<net::Connection>)>;

  virtual ~ClientLink() = default;

  virtual void pump() = 0;  // Runs the requests that wait.
  virtual void pump_soon() = 0;
  virtual void look_ahead(Lookahead& lookahead) = 0;  // Adds the next request, and leaves it unread.
  virtual bool postponed() const = 0;
  virtual bool paced() const = 0;
  virtual void allow_input(std::size_t bytes) = 0;  // To a paced client.
  // Reads no more requests. Once the output is sent, closes or hands the connection to `receiver`.
  virtual void finish(Receiver receiver) = 0;

  // The client's output has grown.
  virtual void replied(bool reveals_data, bool wrote) = 0;
  virtual void pushed(std::size_t bytes) = 0;
  virtual void flush() = 0;
  // Returns whether anything is still held.
  virtual bool release(Ticket ticket) = 0;
  virtual bool holds_write(Ticket up_to) const = 0;
  // Closes the client if its output has been too large for too long.
  virtual void enforce_output_limit() = 0;

  virtual net::Connection& connection() const = 0;
  virtual std::size_t input_size() const = 0;
  virtual std::size_t memory_usage() const = 0;
  virtual std::uint64_t bytes_in() const = 0;
  virtual std::uint64_t bytes_out() const = 0;
};

}  // namespace redoubt::server
