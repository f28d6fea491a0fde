#include "common/net/connection.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <thread>

#include "common/net/event_loop.h"
#include "common/tls/context.h"
#include "common/tls/session.h"

namespace redoubt::net {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

namespace {

constexpr std::size_t kReadBytes = 16 * 1024;

Address address_of(const Tcp::endpoint& endpoint) {
  const int family = endpoint.data()->sa_family;
  if (family != AF_INET && family != AF_INET6) return {};
  return {endpoint.address().to_string(), endpoint.port()};
}

Disconnect disconnect_for(ErrorCode failure) {
  if (failure == asio::error::connection_refused) return {Disconnect::Cause::kRefused, failure.message()};
  const bool by_peer =
      failure == asio::error::eof || failure == asio::error::connection_reset || failure == asio::error::broken_pipe;
  return {by_peer ? Disconnect::Cause::kClosed : Disconnect::Cause::kFailed, failure.message()};
}

// Without this, a forked child that still holds the socket would hide our close from the peer.
void shut_and_close(Socket& socket) {
  ErrorCode ignored;
  socket.shutdown(Tcp::socket::shutdown_both, ignored);
  socket.close(ignored);
}

}  // namespace

struct Connection::State : std::enable_shared_from_this<State> {
  // Lets a lookup thread, which may hang for long, find out whether the connection still exists.
  struct Lookup {
    std::mutex mutex;
    State* waiting;
  };

  explicit State(Socket opened) : socket(std::move(opened)) {}

  void opened() {
    ErrorCode ignored;
    socket.non_blocking(true, ignored);
    socket.set_option(Tcp::no_delay(true), ignored);
    ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    remote = address_of(socket.remote_endpoint(ignored));
    local = address_of(socket.local_endpoint(ignored));
    connected = true;
  }

  // A thread for each name, because Asio's resolver has only one: a hung lookup would hold up all the others.
  void resolve(const Address& address) {
    lookup = std::make_shared<Lookup>();
    lookup->waiting = this;
    std::thread([shared = lookup, address] {
      asio::io_context scratch;
      ErrorCode failure;
      std::vector<Tcp::endpoint> found;
      for (const auto& entry : Tcp::resolver(scratch).resolve(address.host, std::to_string(address.port),
                                                              Tcp::resolver::numeric_service, failure)) {
        found.push_back(entry.endpoint());
      }
      const std::lock_guard lock(shared->mutex);
      if (shared->waiting == nullptr) return;
      asio::post(shared->waiting->socket.get_executor(), [weak = shared->waiting->weak_from_this(), found, failure] {
        if (const auto self = weak.lock()) failure ? self->fail(failure) : self->connect(found);
      });
    }).detach();
  }

  void connect(const std::vector<Tcp::endpoint>& endpoints) {
    if (closed) return;
    asio::async_connect(socket, endpoints, [self = shared_from_this()](ErrorCode failure, const Tcp::endpoint&) {
      if (failure || self->closed) return self->fail(failure);
      self->opened();
      // Redialling a dead local port can land on that same port as its source, and would keep its owner out.
      if (self->remote == self->local) return self->fail(asio::error::connection_refused);
      if (!self->output.empty()) self->drain();
      if (!self->tls) self->call(&Handlers::on_connect);
      self->read(self);
    });
  }

  void read(std::shared_ptr<State> self) {
    if (closed || !connected || reading || paused) return;
    reading = true;
    if (input.empty()) input.clear();
    const std::span<char> room = input.reserve(input.empty() ? kReadBytes : kReadBytes / 2);
    if (tls) [[unlikely]] {
      return read_sealed(std::move(self), room);
    }
    socket.async_read_some(asio::buffer(room.data(), room.size()),
                           [this, self = std::move(self)](ErrorCode failure, std::size_t size) mutable {
                             if (failure || closed) return stop_reading(failure);
                             input.commit(size);
                             call(&Handlers::on_data);
                             reading = false;
                             read(std::move(self));
                           });
  }

  void stop_reading(ErrorCode failure) {
    if (closed || failure != asio::error::eof || !handlers->on_input_end) return fail(failure);
    reading = false;
    paused = true;
    call(&Handlers::on_input_end);
  }

  // Ciphertext arrives in the input's free room, and is decrypted into the same room, so views of the input stay good.
  void read_sealed(std::shared_ptr<State> self, std::span<char> room) {
    auto on_read = [this, self = std::move(self), room](ErrorCode failure = {}, std::size_t size = 0) mutable {
      if (failure || closed) return stop_reading(failure);
      tls->feed({room.data(), size});
      unseal(room);
      reading = false;
      read(std::move(self));
    };
    if (tls->readable()) return asio::post(socket.get_executor(), std::move(on_read));
    socket.async_read_some(asio::buffer(room.data(), room.size()), std::move(on_read));
  }

  void unseal(std::span<char> room) {
    const bool was_established = tls->established();
    const bool was_holding = tls->held() > 0;
    const Result<std::size_t> size = tls->read(room);
    send_ciphertext();
    if (!size && tls->ended_by_peer()) return stop_reading(asio::error::eof);
    if (!size) return fail(Disconnect{Disconnect::Cause::kTls, size.error().message});
    input.commit(*size);
    if (!was_established && tls->established()) {
      call(&Handlers::on_connect);
    } else if (was_holding && queued() == 0) {
      call(&Handlers::on_writable);
    }
    if (*size > 0) call(&Handlers::on_data);
  }

  // Takes one piece off the front.
  void seal(std::string_view& bytes) {
    const std::string_view piece = bytes.substr(0, tls::Session::kWriteBytes);
    bytes.remove_prefix(piece.size());
    tls->write(piece);
    send_ciphertext();
  }

  void send_ciphertext() {
    send_or_queue(tls->ciphertext());
    tls->ciphertext_sent();
  }

  // The alert is a courtesy, so it is not waited for.
  void end_session() {
    if (!tls || closed || !connected || queued() > 0) return;
    tls->end();
    ::send(socket.native_handle(), tls->ciphertext().data(), tls->ciphertext().size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    tls->ciphertext_sent();
  }

  // Posted, since a read may move the input while the caller still has views of it.
  void read_soon(bool announce) {
    asio::post(socket.get_executor(), [self = shared_from_this(), announce] {
      if (announce && !self->input.empty()) self->call(&Handlers::on_data);
      self->read(self);
    });
  }

  std::size_t send(std::string_view bytes) {
    if (closed || !connected || awaiting_room) return 0;
    const ssize_t sent = ::send(socket.native_handle(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent == static_cast<ssize_t>(bytes.size())) return bytes.size();
    awaiting_room = true;
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
      const ErrorCode failure(errno, boost::system::system_category());
      asio::post(socket.get_executor(), [self = shared_from_this(), failure] { self->fail(failure); });
      return 0;
    }
    socket.async_wait(Tcp::socket::wait_write, [self = shared_from_this()](ErrorCode failure) {
      if (failure || self->closed) return self->fail(failure);
      self->awaiting_room = false;
      if (!self->output.empty()) self->drain();
      if (self->output.empty()) self->call(&Handlers::on_writable);
    });
    return sent < 0 ? 0 : static_cast<std::size_t>(sent);
  }

  std::size_t send_if_clear(std::string_view bytes) { return output.empty() && !bytes.empty() ? send(bytes) : 0; }

  void send_or_queue(std::string_view bytes) {
    bytes.remove_prefix(send_if_clear(bytes));
    if (!closed) output.append(bytes);
  }

  std::size_t queued() const { return output.size() + (tls ? tls->held() : 0); }

  void drain() {
    output.consume(send(output.view()));
    if (output.empty()) output.clear();
  }

  void call(std::function<void()> Handlers::* which) {
    const std::shared_ptr<Handlers> kept = handlers;  // The handler may replace itself.
    if (!closed && (*kept).*which) ((*kept).*which)();
  }

  void fail(ErrorCode failure) {
    if (!closed) fail(disconnect_for(failure));
  }

  void fail(const Disconnect& why) {
    if (closed) return;
    const std::shared_ptr<Handlers> kept = handlers;
    close();
    if (kept->on_close) kept->on_close(why);
  }

  void close() {
    end_session();
    closed = true;
    handlers.reset();
    shut_and_close(socket);
    if (lookup) {
      const std::lock_guard lock(lookup->mutex);
      lookup->waiting = nullptr;
    }
  }

  Socket socket;
  std::shared_ptr<Handlers> handlers = std::make_shared<Handlers>();
  ByteBuffer input;
  ByteBuffer output;  // As it goes on the wire.
  std::shared_ptr<tls::Session> tls;
  bool connected = false;
  bool closed = false;
  bool reading = false;
  bool paused = false;
  bool awaiting_room = false;
  Address remote;
  Address local;
  std::shared_ptr<Lookup> lookup;
};

Connection::Connection(std::shared_ptr<State> state) : state_(std::move(state)) {}
Connection::~Connection() { state_->close(); }

std::unique_ptr<Connection> Connection::dial(EventLoop& loop, const Address& address, Handlers handlers,
                                             const tls::Context* tls) {
  const auto state = std::make_shared<State>(Socket(loop.context()));
  *state->handlers = std::move(handlers);
  state->remote = address;
  if (tls != nullptr) {
    state->tls = tls->dial(address.host);
    state->send_ciphertext();
  }
  ErrorCode not_numeric;
  const asio::ip::address ip = asio::ip::make_address(address.host, not_numeric);
  not_numeric ? state->resolve(address) : state->connect({Tcp::endpoint(ip, address.port)});
  return std::unique_ptr<Connection>(new Connection(state));
}

std::unique_ptr<Connection> Connection::adopt(EventLoop& loop, Detached detached) {
  const auto state = std::make_shared<State>(Socket(loop.context(), Tcp::v4(), detached.socket.release()));
  state->opened();
  state->input.append(detached.input);
  state->tls = std::move(detached.tls);
  return std::unique_ptr<Connection>(new Connection(state));
}

void Connection::secure(std::shared_ptr<tls::Session> session) { state_->tls = std::move(session); }
const tls::Session* Connection::tls() const { return state_->tls.get(); }

void Connection::start(Handlers handlers) {
  state_->handlers = std::make_shared<Handlers>(std::move(handlers));
  state_->paused = false;
  state_->read_soon(true);
}

ByteBuffer& Connection::input() { return state_->input; }
void Connection::pause_reading() { state_->paused = true; }

void Connection::resume_reading() {
  if (std::exchange(state_->paused, false)) state_->read_soon(false);
}

void Connection::write(std::string_view bytes) {
  if (!state_->tls) return state_->send_or_queue(bytes);
  while (!bytes.empty() && !state_->closed) state_->seal(bytes);
}

std::size_t Connection::queued() const { return state_->queued(); }

std::size_t Connection::try_write(std::string_view bytes) {
  if (!state_->tls) return state_->send_if_clear(bytes);
  std::string_view rest = bytes;
  while (!rest.empty() && !state_->closed && state_->tls->established() && queued() == 0) state_->seal(rest);
  return bytes.size() - rest.size();
}

bool Connection::flush() {
  ByteBuffer& output = state_->output;
  const ssize_t sent = ::send(descriptor(), output.data(), output.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent > 0) output.consume(sent);
  return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

void Connection::end_output() {
  state_->end_session();
  ::shutdown(descriptor(), SHUT_WR);
}

const Address& Connection::remote() const { return state_->remote; }
const Address& Connection::local() const { return state_->local; }
int Connection::descriptor() const { return state_->socket.native_handle(); }

void Connection::set_keepalive(int idle_seconds) {
  const auto set = [&](int level, int name, int value) {
    ::setsockopt(descriptor(), level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, idle_seconds / 3));
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

Connection::Detached Connection::detach() {
  ErrorCode ignored;
  Detached detached{Descriptor(state_->socket.release(ignored)), std::string(state_->input.view()),
                    std::move(state_->tls)};
  state_->close();
  return detached;
}

struct Listener::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, OnAccept handler) : acceptor(loop.context()), retry(loop), on_accept(std::move(handler)) {}

  void accept() {
    acceptor.async_accept([self = shared_from_this()](ErrorCode failure, Socket socket) {
      if (!self->acceptor.is_open()) return;
      // Out of descriptors, most likely: trying again at once would spin.
      if (failure) return self->retry.after(Millis(20), [state = self.get()] { state->accept(); });
      self->accept();
      const auto state = std::make_shared<Connection::State>(std::move(socket));
      state->opened();
      self->on_accept(std::unique_ptr<Connection>(new Connection(state)));
    });
  }

  asio::basic_socket_acceptor<Tcp, asio::io_context::executor_type> acceptor;
  Timer retry;
  OnAccept on_accept;
  Address address;
};

Listener::Listener(std::shared_ptr<State> state) : state_(std::move(state)) {}

Listener::~Listener() {
  ErrorCode ignored;
  state_->retry.cancel();
  state_->acceptor.close(ignored);
}

Result<std::unique_ptr<Listener>> Listener::open(EventLoop& loop, const Address& address, OnAccept on_accept) {
  const auto state = std::make_shared<State>(loop, std::move(on_accept));
  try {
    const Tcp::endpoint endpoint = *Tcp::resolver(loop.context())
                                        .resolve(address.host, std::to_string(address.port), Tcp::resolver::passive)
                                        .begin();
    state->acceptor.open(endpoint.protocol());
    ::fcntl(state->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
    state->acceptor.set_option(Tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) state->acceptor.set_option(asio::ip::v6_only(true));
    state->acceptor.bind(endpoint);
    state->acceptor.listen();
    state->address = address_of(state->acceptor.local_endpoint());
  } catch (const boost::system::system_error& failure) {
    return error("cannot listen on {}: {}", to_string(address), failure.code().message());
  }
  state->accept();
  return std::unique_ptr<Listener>(new Listener(state));
}

const Address& Listener::address() const { return state_->address; }

}  // namespace redoubt::net
