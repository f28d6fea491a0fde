// Stream connections, plain or under TLS, and listeners, on an event loop.
// - Handlers run on the loop's thread and never from inside one of these calls.
// - Destroying an object closes it and cancels its handlers; that is safe from inside one of them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/result.h"
#include "common/net/address.h"
#include "common/net/scheduler.h"

namespace redoubt::tls {
class Context;
class Session;
}  // namespace redoubt::tls

namespace redoubt::net {

class Network;

struct Disconnect {
  enum class Cause { kClosed, kRefused, kTls, kFailed };  // By the peer; nothing listens there; by TLS; anything else.
  Cause cause;
  std::string message;
};

class Connection {
 public:
  struct Handlers {
    std::function<void()> on_connect;                 // Only after Network::dial() or secure().
    std::function<void()> on_data;                    // input() has grown. Consume what you use.
    std::function<void()> on_writable;                // The socket has room again, and queued() is 0.
    std::function<void(const Disconnect&)> on_close;  // The last call.
    // If set, the end of the peer's sending calls this instead of closing. Reading is then paused.
    std::function<void()> on_input_end;
    Urgency urgency = Urgency::kOrdinary;
  };

  // A connection on its way to another thread, which calls this once with its own loop, and then start().
  using Detached = std::function<std::unique_ptr<Connection>(Network&)>;

  virtual ~Connection() = default;

  // Before anything is read or written. See tls::after_handshake().
  virtual void secure(std::shared_ptr<tls::Session> session) = 0;
  virtual const tls::Session* tls() const = 0;  // Null for a plain connection.

  // Begins reading, or hands a started connection to a new owner. Input already there is announced again.
  virtual void start(Handlers handlers) = 0;
  // Views of the input last until control returns to the loop. Only consume() may be called on it.
  ByteBuffer& input() const { return input_; }
  virtual void pause_reading() = 0;  // Takes effect after the read under way, if any.
  virtual void resume_reading() = 0;

  // Sends what the socket takes now, and queues the rest.
  virtual void write(std::string_view bytes) = 0;
  virtual std::size_t queued() const = 0;
  virtual std::size_t undelivered() const = 0;  // Taken by the socket, and not yet by the peer's machine.
  // For owners with buffers of their own: returns how much it took, and queues nothing but a little ciphertext.
  // After a short count, or with queued() above 0, on_writable or on_close follows.
  virtual std::size_t try_write(std::string_view bytes) = 0;
  // Sends what the socket takes of the queue, for when the loop does not turn. False if the connection is broken.
  virtual bool flush() = 0;
  // Tells the peer that nothing follows, and goes on reading. Only with queued() at 0.
  virtual void end_output() = 0;

  // It waits for the peer's machine to answer, and not for a name's lookup or a TLS handshake.
  virtual bool is_connecting() const = 0;
  virtual const Address& remote() const = 0;
  virtual const Address& local() const = 0;
  virtual int descriptor() const = 0;  // Never to read or write: it may carry ciphertext.
  virtual void set_keepalive(int idle_seconds) = 0;
  virtual Detached detach() = 0;  // Its queued output must have been sent.

 protected:
  explicit Connection(ByteBuffer& input) : input_(input) {}

 private:
  ByteBuffer& input_;
};

class Listener {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Connection>)>;  // Is urgent.

  virtual ~Listener() = default;
  virtual const Address& address() const = 0;

  // Another thread may call this with its own loop, to accept at the same address for as long as it keeps the result.
  // Each connection goes to one of the two. This listener must outlast that.
  using Shared = std::function<Result<std::unique_ptr<Listener>>(Network&, OnAccept)>;
  virtual Shared share() const = 0;
};

class Network {
 public:
  virtual ~Network() = default;

  // Resolves the name off the loop. write() may be called at once. There is no timeout: use a Timer.
  // With a context it speaks TLS, and on_connect follows the handshake.
  virtual std::unique_ptr<Connection> dial(const Address& address, Connection::Handlers handlers,
                                           const tls::Context* tls = nullptr) = 0;
  // Port 0 picks a free one.
  virtual Result<std::unique_ptr<Listener>> listen(const Address& address, Listener::OnAccept on_accept) = 0;
};

}  // namespace redoubt::net
