// TCP connections, plain or under TLS, and listeners, on an EventLoop.
// - Handlers run on the loop's thread and never from inside one of these calls.
// - Destroying an object closes it and cancels its handlers; that is safe from inside one of them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/files.h"
#include "common/base/result.h"
#include "common/net/address.h"

namespace redoubt::tls {
class Context;
class Session;
}  // namespace redoubt::tls

namespace redoubt::net {

class EventLoop;

struct Disconnect {
  enum class Cause { kClosed, kRefused, kTls, kFailed };  // By the peer; nothing listens there; by TLS; anything else.
  Cause cause;
  std::string message;
};

class Connection {
 public:
  struct Handlers {
    std::function<void()> on_connect;                 // Only after dial() or secure().
    std::function<void()> on_data;                    // input() has grown. Consume what you use.
    std::function<void()> on_writable;                // The socket has room again, and queued() is 0.
    std::function<void(const Disconnect&)> on_close;  // The last call.
    // If set, the end of the peer's sending calls this instead of closing. Reading is then paused.
    std::function<void()> on_input_end;
  };

  // A connection on its way to another loop's thread. Its queued output must have been sent.
  struct Detached {
    Descriptor socket;
    std::string input;
    std::shared_ptr<tls::Session> tls;
  };

  // Resolves the name off the loop. write() may be called at once. There is no timeout: use a Timer.
  // With a context it speaks TLS, and on_connect follows the handshake.
  static std::unique_ptr<Connection> dial(EventLoop& loop, const Address& address, Handlers handlers,
                                          const tls::Context* tls = nullptr);
  // Takes over any stream socket. Call start() next.
  static std::unique_ptr<Connection> adopt(EventLoop& loop, Detached detached);
  ~Connection();

  // Before anything is read or written. See after_tls_handshake().
  void secure(std::shared_ptr<tls::Session> session);
  const tls::Session* tls() const;  // Null for a plain connection.

  // Begins reading, or hands a started connection to a new owner. Input already there is announced again.
  void start(Handlers handlers);
  // Views of the input last until control returns to the loop. Only consume() may be called on it.
  ByteBuffer& input();
  void pause_reading();  // Takes effect after the read under way, if any.
  void resume_reading();

  // Sends what the socket takes now, and queues the rest.
  void write(std::string_view bytes);
  std::size_t queued() const;
  // For owners with buffers of their own: returns how much it took, and queues nothing but a little ciphertext.
  // After a short count, or with queued() above 0, on_writable or on_close follows.
  std::size_t try_write(std::string_view bytes);
  // Sends what the socket takes of the queue, for when the loop does not turn. False if the connection is broken.
  bool flush();
  // Tells the peer that nothing follows, and goes on reading. Only with queued() at 0.
  void end_output();

  const Address& remote() const;
  const Address& local() const;
  int descriptor() const;  // Never to read or write: it may carry ciphertext.
  void set_keepalive(int idle_seconds);
  Detached detach();

 private:
  friend class Listener;
  struct State;
  explicit Connection(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

class Listener {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Connection>)>;

  // Port 0 picks a free one.
  static Result<std::unique_ptr<Listener>> open(EventLoop& loop, const Address& address, OnAccept on_accept);
  ~Listener();

  const Address& address() const;

 private:
  struct State;
  explicit Listener(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace redoubt::net
