#include "common/http/server.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <map>
#include <sstream>

#include "common/net/connection.h"
#include "common/net/descriptors.h"
#include "common/net/event_loop.h"
#include "common/tls/accept.h"

namespace redoubt::http {

namespace {

namespace wire = boost::beast::http;

class Session;

struct Shared {
  net::EventLoop& loop;
  ServerLimits limits;
  Server::Handlers handlers;
  std::map<Session*, std::shared_ptr<Session>> sessions;
};

class Session final : public Responder, public std::enable_shared_from_this<Session> {
 public:
  Session(Shared& server, std::unique_ptr<net::Connection> connection)
      : server_(server), connection_(std::move(connection)), deadline_(server.loop) {}

  void start() {
    connection_->start({.on_data = [this] { read(); },
                        .on_writable = [this] { after_output(); },
                        .on_close = [this](const net::Disconnect&) { close(); }});
    await_request();
    const bool takes_from_reserve = connection_->descriptor() >= net::descriptors_for_clients();
    if (takes_from_reserve || server_.sessions.size() > server_.limits.connections)
      refuse(503, "The server has too many connections.");
    if (takes_from_reserve) close();  // Without lingering: the fleet's links need the descriptor.
  }

  void respond(Response response) override {
    if (!connection_ || phase_ != Phase::kHandling) return;
    write(std::move(response), /*sized=*/true);
    phase_ = Phase::kWriting;
    deadline_.after(server_.limits.idle_time, [this] { close(); });
    if (connection_->queued() == 0) deadline_.after(Micros::zero(), [this] { after_output(); });
  }

  void begin_stream(Response start) override {
    if (!connection_ || phase_ != Phase::kHandling) return;
    keep_alive_ = false;
    write(std::move(start), /*sized=*/false);
    phase_ = Phase::kStreaming;
  }

  void send(std::string_view bytes) override {
    if (!connection_ || phase_ != Phase::kStreaming) return;
    if (connection_->queued() > server_.limits.stream_backlog_bytes) return close();
    connection_->write(bytes);
  }

  void close() override {
    if (!connection_) return;
    const auto self = shared_from_this();
    disconnect();
    server_.sessions.erase(this);
  }

  bool is_open() const override { return connection_ != nullptr; }

  void disconnect() {
    deadline_.cancel();
    connection_.reset();
  }

 private:
  enum class Phase { kIdle, kReading, kHandling, kWriting, kStreaming, kLingering };

  void await_request() {
    phase_ = Phase::kIdle;
    head_only_ = false;
    parser_.emplace();
    parser_->header_limit(static_cast<std::uint32_t>(server_.limits.header_bytes));
    parser_->body_limit(server_.limits.body_bytes);
    head_bytes_ = 0;
    deadline_.after(server_.limits.idle_time, [this] { close(); });
  }

  void read() {
    const auto self = shared_from_this();
    ByteBuffer& input = connection_->input();
    if (phase_ == Phase::kStreaming || phase_ == Phase::kLingering) return input.consume(input.size());
    if (phase_ == Phase::kHandling || phase_ == Phase::kWriting) {
      if (input.size() > server_.limits.header_bytes) connection_->pause_reading();
      return;
    }
    if (input.empty()) return;
    if (phase_ == Phase::kIdle) {
      phase_ = Phase::kReading;
      deadline_.after(server_.limits.request_time, [this] {
        refuse(408, fmt::format("The request did not arrive within {} ms.", server_.limits.request_time.count()));
      });
    }
    while (!input.empty() && !parser_->is_done()) {
      const bool in_head = !parser_->is_header_done();
      boost::system::error_code failure;
      const std::size_t used = parser_->put(boost::asio::const_buffer(input.data(), input.size()), failure);
      input.consume(used);
      if (in_head) head_bytes_ += used;
      if (failure == wire::error::need_more) {
        // Beast bounds neither a chunk's header nor a head that it has consumed in pieces.
        if (input.size() + (in_head ? head_bytes_ : 0) <= server_.limits.header_bytes) return;
        failure = wire::error::header_limit;
      }
      if (failure) return refuse(failure);
      if (in_head && !parser_->is_done() && boost::beast::iequals(parser_->get()["Expect"], "100-continue")) {
        connection_->write("HTTP/1.1 100 Continue\r\n\r\n");
      }
    }
    if (!parser_->is_done()) return;
    deadline_.cancel();
    phase_ = Phase::kHandling;
    keep_alive_ = parser_->get().keep_alive() && parser_->get().version() == 11;
    head_only_ = parser_->get().method() == wire::verb::head;
    server_.handlers.on_request(take_request(), self);
  }

  Request take_request() {
    auto& message = parser_->get();
    Request request{.method = message.method_string(),
                    .target = message.target(),
                    .body = std::move(message.body()),
                    .remote = connection_->remote()};
    for (const auto& field : message) request.headers.emplace_back(field.name_string(), field.value());
    return request;
  }

  void refuse(boost::system::error_code failure) {
    if (failure == wire::error::header_limit) {
      return refuse(431, fmt::format("Headers are limited to {} bytes.", server_.limits.header_bytes));
    }
    if (failure == wire::error::body_limit) {
      return refuse(413, fmt::format("A body is limited to {} bytes.", server_.limits.body_bytes));
    }
    refuse(400, fmt::format("The request is not valid HTTP: {}.", failure.message()));
  }

  void refuse(int status, std::string_view reason) {
    phase_ = Phase::kHandling;
    keep_alive_ = false;
    respond(server_.handlers.on_refusal(status, reason, take_request()));
  }

  void write(Response response, bool sized) {
    if (server_.handlers.on_response) server_.handlers.on_response(response);
    wire::response<wire::string_body> message;
    message.result(static_cast<unsigned>(response.status));
    for (const auto& [name, value] : response.headers) message.insert(name, value);
    message.keep_alive(keep_alive_);
    if (sized && response.status != 204 && response.status != 304) message.content_length(response.body.size());
    std::ostringstream out;
    out << message.base();
    if (!head_only_) out << response.body;
    connection_->write(out.view());
  }

  void after_output() {
    if (phase_ != Phase::kWriting) return;
    connection_->resume_reading();
    if (keep_alive_) {
      await_request();
      return read();
    }
    // Closing with input unread would reset the connection, and the client could lose the answer.
    phase_ = Phase::kLingering;
    connection_->end_output();
    deadline_.after(Seconds(2), [this] { close(); });
  }

  Shared& server_;
  std::unique_ptr<net::Connection> connection_;
  net::Timer deadline_;
  std::optional<wire::request_parser<wire::string_body>> parser_;
  std::size_t head_bytes_ = 0;
  Phase phase_ = Phase::kIdle;
  bool keep_alive_ = false;
  bool head_only_ = false;
};

class BeastServer final : public Server {
 public:
  explicit BeastServer(Shared shared) : shared_(std::move(shared)) {}
  ~BeastServer() override {
    for (const auto& [key, session] : shared_.sessions) session->disconnect();
  }

  Status listen(const net::Address& address, const tls::Context* tls) {
    const auto accept = [this](std::unique_ptr<net::Connection> connection) {
      const auto session = std::make_shared<Session>(shared_, std::move(connection));
      shared_.sessions.emplace(session.get(), session);
      session->start();
    };
    listener_ = TRY(shared_.loop.listen(address, tls::after_handshake(shared_.loop, tls, accept)));
    return {};
  }

  const net::Address& address() const override { return listener_->address(); }

 private:
  Shared shared_;
  std::unique_ptr<net::Listener> listener_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::open(net::EventLoop& loop, const net::Address& address, ServerLimits limits,
                                             Handlers handlers, const tls::Context* tls) {
  auto server = std::make_unique<BeastServer>(Shared{loop, limits, std::move(handlers)});
  TRY(server->listen(address, tls));
  return server;
}

std::string_view reason_phrase(int status) {
  return wire::obsolete_reason(wire::int_to_status(static_cast<unsigned>(status)));
}

}  // namespace redoubt::http
