// The sockets of an AsioLoop.
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <thread>

#include "common/os/asio_loop.h"
#include "common/os/unix_listener.h"
#include "common/tls/context.h"
#include "common/tls/session.h"

namespace redoubt::os {

namespace asio = boost::asio;
using net::Address;
using net::Disconnect;
using Handlers = net::Connection::Handlers;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

namespace {

constexpr std::size_t kReadBytes = 16 * 1024;
constexpr std::size_t kFirstReadBytes = 1024;  // Until one read brings half as much, as it never does for many clients.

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

// Outlives its Connection for as long as Asio has a handler of it.
struct Stream : std::enable_shared_from_this<Stream> {
  // Lets a lookup thread, which may hang for long, find out whether the connection still exists.
  struct Lookup {
    std::mutex mutex;
    Stream* waiting;
  };

  Stream(AsioLoop& owner, Socket opened) : loop(owner), socket(std::move(opened)) {}

  // Wraps a handler for Asio, so that it waits out a long command unless the connection is urgent.
  template <typename Handler>
  auto in_turn(Handler handler) {
    return [this, handler = std::move(handler)](auto... results) mutable -> void {
      loop.run_or_defer(closed ? net::Urgency::kUrgent : handlers->urgency,
                        [handler = std::move(handler), results...]() mutable { handler(results...); });
    };
  }

  template <typename Handler>
  void post(Handler handler) {
    asio::post(socket.get_executor(), in_turn(std::move(handler)));
  }

  void opened() {
    ErrorCode ignored;
    socket.non_blocking(true, ignored);
    socket.set_option(Tcp::no_delay(true), ignored);
    ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    remote = address_of(socket.remote_endpoint(ignored));
    local = address_of(socket.local_endpoint(ignored));
    if (local.host.empty()) remote = local = unix_address_of(socket.native_handle());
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
        if (const auto self = weak.lock())
          self->post([self, found, failure] { failure ? self->fail(failure) : self->connect(found); });
      });
    }).detach();
  }

  void connect(const std::vector<Tcp::endpoint>& endpoints) {
    if (closed) return;
    asio::async_connect(socket, endpoints,
                        in_turn([self = shared_from_this()](ErrorCode failure, const Tcp::endpoint&) {
                          if (failure || self->closed) return self->fail(failure);
                          self->opened();
                          // Redialling a dead local port can land on that same port as its source, and would keep its
                          // owner out.
                          if (self->remote == self->local) return self->fail(asio::error::connection_refused);
                          if (!self->output.empty()) self->drain();
                          if (!self->tls) self->call(&Handlers::on_connect);
                          self->read(self);
                        }));
  }

  void read(std::shared_ptr<Stream> self) {
    if (closed || !connected || reading || paused) return;
    reading = true;
    if (input.empty()) input.clear();
    const std::size_t wanted = reads_much || tls ? kReadBytes : kFirstReadBytes;
    const std::span<char> room = input.reserve(input.empty() ? wanted : wanted / 2);
    if (tls) [[unlikely]] {
      return read_sealed(std::move(self), room);
    }
    socket.async_read_some(asio::buffer(room.data(), room.size()),
                           in_turn([this, self = std::move(self)](ErrorCode failure, std::size_t size) mutable {
                             if (failure || closed) return stop_reading(failure);
                             input.commit(size);
                             reads_much |= size >= kFirstReadBytes / 2;
                             call(&Handlers::on_data);
                             reading = false;
                             read(std::move(self));
                           }));
  }

  void stop_reading(ErrorCode failure) {
    if (closed || failure != asio::error::eof || !handlers->on_input_end) return fail(failure);
    reading = false;
    paused = true;
    call(&Handlers::on_input_end);
  }

  // Ciphertext arrives in the input's free room, and is decrypted into the same room, so views of the input stay good.
  void read_sealed(std::shared_ptr<Stream> self, std::span<char> room) {
    auto on_read = [this, self = std::move(self), room](ErrorCode failure = {}, std::size_t size = 0) mutable {
      if (failure || closed) return stop_reading(failure);
      tls->feed({room.data(), size});
      unseal(room);
      reading = false;
      read(std::move(self));
    };
    if (tls->readable()) return post(std::move(on_read));
    socket.async_read_some(asio::buffer(room.data(), room.size()), in_turn(std::move(on_read)));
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

  // Posted, since a read may move the input while the caller still has views of it. So may long work that is under way.
  void read_soon(bool announce) {
    post([self = shared_from_this(), announce] {
      if (announce && !self->input.empty()) self->call(&Handlers::on_data);
      const net::Urgency urgency = self->input.empty() ? net::Urgency::kUrgent : net::Urgency::kOrdinary;
      self->loop.run_or_defer(urgency, [self] { self->read(self); });
    });
  }

  std::size_t send(std::string_view bytes) {
    if (closed || !connected || awaiting_room) return 0;
    const ssize_t sent = ::send(socket.native_handle(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent == static_cast<ssize_t>(bytes.size())) return bytes.size();
    awaiting_room = true;
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
      const ErrorCode failure(errno, boost::system::system_category());
      post([self = shared_from_this(), failure] { self->fail(failure); });
      return 0;
    }
    socket.async_wait(Tcp::socket::wait_write, in_turn([self = shared_from_this()](ErrorCode failure) {
                        if (failure || self->closed) return self->fail(failure);
                        self->awaiting_room = false;
                        if (!self->output.empty()) self->drain();
                        if (self->output.empty()) self->call(&Handlers::on_writable);
                      }));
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

  AsioLoop& loop;
  Socket socket;
  std::shared_ptr<Handlers> handlers = std::make_shared<Handlers>();
  ByteBuffer input;
  ByteBuffer output;  // As it goes on the wire.
  std::shared_ptr<tls::Session> tls;
  bool connected = false;
  bool closed = false;
  bool reading = false;
  bool reads_much = false;
  bool paused = false;
  bool awaiting_room = false;
  Address remote;
  Address local;
  std::shared_ptr<Lookup> lookup;
};

class TcpConnection final : public net::Connection {
 public:
  explicit TcpConnection(std::shared_ptr<Stream> stream) : Connection(stream->input), stream_(std::move(stream)) {}
  ~TcpConnection() override { stream_->close(); }

  void secure(std::shared_ptr<tls::Session> session) override { stream_->tls = std::move(session); }
  const tls::Session* tls() const override { return stream_->tls.get(); }

  void start(Handlers handlers) override {
    stream_->handlers = std::make_shared<Handlers>(std::move(handlers));
    stream_->paused = false;
    stream_->read_soon(true);
  }

  void pause_reading() override { stream_->paused = true; }

  void resume_reading() override {
    if (std::exchange(stream_->paused, false)) stream_->read_soon(false);
  }

  void write(std::string_view bytes) override {
    if (!stream_->tls) return stream_->send_or_queue(bytes);
    while (!bytes.empty() && !stream_->closed) stream_->seal(bytes);
  }

  std::size_t queued() const override { return stream_->queued(); }

  std::size_t undelivered() const override {
    int bytes = 0;
    return ::ioctl(descriptor(), SIOCOUTQ, &bytes) == 0 ? bytes : 0;
  }

  std::size_t try_write(std::string_view bytes) override {
    if (!stream_->tls) return stream_->send_if_clear(bytes);
    std::string_view rest = bytes;
    while (!rest.empty() && !stream_->closed && stream_->tls->established() && queued() == 0) stream_->seal(rest);
    return bytes.size() - rest.size();
  }

  bool flush() override {
    ByteBuffer& output = stream_->output;
    const ssize_t sent = ::send(descriptor(), output.data(), output.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) output.consume(sent);
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
  }

  void end_output() override {
    stream_->end_session();
    ::shutdown(descriptor(), SHUT_WR);
  }

  bool is_connecting() const override { return !stream_->connected && stream_->socket.is_open(); }
  const Address& remote() const override { return stream_->remote; }
  const Address& local() const override { return stream_->local; }
  int descriptor() const override { return stream_->socket.native_handle(); }

  void set_keepalive(int idle_seconds) override {
    const auto set = [&](int level, int name, int value) {
      ::setsockopt(descriptor(), level, name, &value, sizeof value);
    };
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds);
    set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, idle_seconds / 3));
    set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  }

  Detached detach() override {
    ErrorCode ignored;
    auto socket = std::make_shared<Descriptor>(stream_->socket.release(ignored));
    auto session = std::move(stream_->tls);
    stream_->close();
    return [socket, session, unread = std::string(input().view())](net::Network& network) {
      std::unique_ptr<Connection> adopted = dynamic_cast<AsioLoop&>(network).adopt(std::move(*socket));
      adopted->input().append(unread);
      adopted->secure(session);
      return adopted;
    };
  }

 private:
  std::shared_ptr<Stream> stream_;
};

std::unique_ptr<net::Connection> connection_over(AsioLoop& loop, Socket socket) {
  const auto stream = std::make_shared<Stream>(loop, std::move(socket));
  stream->opened();
  return std::make_unique<TcpConnection>(stream);
}

struct Acceptor : std::enable_shared_from_this<Acceptor> {
  Acceptor(AsioLoop& owner, net::Listener::OnAccept handler)
      : loop(owner), socket(owner.context()), retry(owner, net::Urgency::kUrgent), on_accept(std::move(handler)) {}

  // A connection is taken only in the handler that passes it on, so none is lost when a shared listener closes.
  void accept() {
    socket.async_wait(Tcp::acceptor::wait_read, [self = shared_from_this()](ErrorCode) { self->take_waiting(); });
  }

  void take_waiting() {
    constexpr int kMostAtOnce = 64;
    for (int taken = 0; taken < kMostAtOnce && socket.is_open(); ++taken) {
      ErrorCode failure;
      Socket accepted(loop.context());
      socket.accept(accepted, failure);
      if (failure == asio::error::would_block) break;
      // Out of descriptors, most likely: trying again at once would spin.
      if (failure) return retry.after(Millis(20), [this] { accept(); });
      on_accept(connection_over(loop, std::move(accepted)));
    }
    if (socket.is_open()) accept();
  }

  AsioLoop& loop;
  asio::basic_socket_acceptor<Tcp, asio::io_context::executor_type> socket;
  net::Timer retry;
  net::Listener::OnAccept on_accept;
};

class TcpListener final : public net::Listener {
 public:
  explicit TcpListener(std::shared_ptr<Acceptor> acceptor)
      : acceptor_(std::move(acceptor)), address_(address_of(acceptor_->socket.local_endpoint())) {
    ErrorCode ignored;
    acceptor_->socket.non_blocking(true, ignored);
    acceptor_->accept();
  }

  ~TcpListener() override {
    ErrorCode ignored;
    acceptor_->retry.cancel();
    acceptor_->socket.close(ignored);
  }

  const Address& address() const override { return address_; }

  Shared share() const override {
    return [descriptor = acceptor_->socket.native_handle(), protocol = acceptor_->socket.local_endpoint().protocol()](
               net::Network& network, OnAccept on_accept) -> Result<std::unique_ptr<Listener>> {
      Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
      if (copy.get() < 0) return errno_error("cannot share a listener");
      const auto acceptor = std::make_shared<Acceptor>(dynamic_cast<AsioLoop&>(network), std::move(on_accept));
      ErrorCode failure;
      acceptor->socket.assign(protocol, copy.get(), failure);
      if (failure) return error("cannot share a listener: {}", failure.message());
      copy.release();
      return std::unique_ptr<Listener>(std::make_unique<TcpListener>(acceptor));
    };
  }

 private:
  std::shared_ptr<Acceptor> acceptor_;
  Address address_;
};

}  // namespace

std::unique_ptr<net::Connection> AsioLoop::dial(const Address& address, Handlers handlers, const tls::Context* tls) {
  const auto stream = std::make_shared<Stream>(*this, Socket(context()));
  *stream->handlers = std::move(handlers);
  stream->remote = address;
  if (tls != nullptr) {
    stream->tls = tls->dial(address.host);
    stream->send_ciphertext();
  }
  ErrorCode not_numeric;
  const asio::ip::address ip = asio::ip::make_address(address.host, not_numeric);
  not_numeric ? stream->resolve(address) : stream->connect({Tcp::endpoint(ip, address.port)});
  return std::make_unique<TcpConnection>(stream);
}

std::unique_ptr<net::Connection> AsioLoop::adopt(Descriptor socket) {
  return connection_over(*this, Socket(context(), Tcp::v4(), socket.release()));
}

std::unique_ptr<net::Listener> adopt_listener(AsioLoop& loop, Descriptor socket, net::Listener::OnAccept on_accept) {
  const auto acceptor = std::make_shared<Acceptor>(loop, std::move(on_accept));
  acceptor->socket.assign(Tcp::v4(), socket.release());
  return std::make_unique<TcpListener>(acceptor);
}

Result<std::unique_ptr<net::Listener>> AsioLoop::listen(const Address& address, net::Listener::OnAccept on_accept) {
  const auto acceptor = std::make_shared<Acceptor>(*this, std::move(on_accept));
  try {
    const Tcp::endpoint endpoint =
        *Tcp::resolver(context()).resolve(address.host, std::to_string(address.port), Tcp::resolver::passive).begin();
    acceptor->socket.open(endpoint.protocol());
    ::fcntl(acceptor->socket.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor->socket.set_option(Tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor->socket.set_option(asio::ip::v6_only(true));
    acceptor->socket.bind(endpoint);
    acceptor->socket.listen();
    return std::unique_ptr<net::Listener>(std::make_unique<TcpListener>(acceptor));
  } catch (const boost::system::system_error& failure) {
    return error("cannot listen on {}: {}", to_string(address), failure.code().message());
  }
}

}  // namespace redoubt::os
