#include "common/http/client.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <limits>
#include <sstream>

#include "common/base/byte_buffer.h"
#include "common/net/event_loop.h"

namespace redoubt::http {

namespace {

namespace asio = boost::asio;
namespace urls = boost::urls;
namespace wire = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// One handler type for every read and write, so that Asio's templates are compiled once.
using OnTransfer = std::function<void(error_code, std::size_t)>;

asio::ssl::context& tls_context() {
  static asio::ssl::context context = [] {
    asio::ssl::context made(asio::ssl::context::tls_client);
    made.set_default_verify_paths();
    made.set_verify_mode(asio::ssl::verify_peer);
    return made;
  }();
  return context;
}

Result<urls::url_view> parse_url(std::string_view text) {
  const auto url = urls::parse_uri(text);
  if (!url || url->encoded_host().empty() ||
      (url->scheme_id() != urls::scheme::http && url->scheme_id() != urls::scheme::https)) {
    return error("the URL must be http://HOST or https://HOST, with an optional port and path");
  }
  if (url->has_userinfo()) return error("the URL may not hold a user name or password");
  if (url->has_port() && url->port_number() == 0) return error("the URL needs a port from 1 to 65535");
  return *url;
}

}  // namespace

class Fetch::Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  Transfer(net::EventLoop& loop, FetchRequest request, OnDone on_done)
      : request_(std::move(request)),
        on_done_(std::move(on_done)),
        resolver_(loop.context()),
        socket_(loop.context()),
        deadline_(loop) {
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_.header_limit(64 * 1024);
    parser_.skip(request_.method == "HEAD");
  }

  void start() {
    const Result<urls::url_view> url = parse_url(request_.url);
    if (!url) return deadline_.after(Micros::zero(), [this, failure = url.error()] { finish(failure); });
    host_ = url->host_address();
    secure_ = url->scheme_id() == urls::scheme::https;
    output_ = serialize(*url);
    extend_deadline();
    const std::string port = url->has_port() ? std::string(url->port()) : secure_ ? "443" : "80";
    resolver_.async_resolve(host_, port, [self = shared_from_this()](error_code failure, const auto& endpoints) {
      if (self->proceed(failure)) self->connect(endpoints);
    });
  }

  void cancel() {
    finished_ = true;
    deadline_.cancel();
    resolver_.cancel();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  std::string serialize(const urls::url_view& url) const {
    wire::request<wire::string_body> message;
    message.method_string(request_.method);
    message.target((url.encoded_path().empty() ? "/" : "") + std::string(url.encoded_target()));
    message.set(wire::field::host, std::string(url.encoded_host_and_port()));
    for (const auto& [name, value] : request_.headers) message.set(name, value);
    message.keep_alive(false);
    if (request_.method != "GET" || !request_.body.empty()) message.content_length(request_.body.size());
    std::ostringstream out;
    out << message.base() << request_.body;
    return std::move(out).str();
  }

  void extend_deadline() {
    if (request_.timeout == Millis::zero()) return;
    deadline_.after(request_.timeout, [this] { finish(error("no answer within {} ms", request_.timeout.count())); });
  }

  bool proceed(error_code failure) {
    if (!finished_ && failure) finish(Error{failure.message()});
    return !finished_;
  }

  void connect(const tcp::resolver::results_type& endpoints) {
    asio::async_connect(socket_, endpoints, [self = shared_from_this()](error_code failure, const tcp::endpoint&) {
      if (!self->proceed(failure)) return;
      self->socket_.set_option(tcp::no_delay(true), failure);
      self->socket_.set_option(tcp::socket::keep_alive(true), failure);
      self->secure_ ? self->shake_hands() : self->send();
    });
  }

  void shake_hands() {
    tls_.emplace(socket_, tls_context());
    SSL_set_tlsext_host_name(tls_->native_handle(), host_.c_str());
    tls_->set_verify_callback(asio::ssl::host_name_verification(host_));
    tls_->async_handshake(asio::ssl::stream_base::client, [self = shared_from_this()](error_code failure) {
      if (self->proceed(failure)) self->send();
    });
  }

  void send() {
    OnTransfer then = [self = shared_from_this()](error_code failure, std::size_t) {
      if (self->proceed(failure)) self->receive();
    };
    if (tls_) return asio::async_write(*tls_, asio::buffer(output_), std::move(then));
    asio::async_write(socket_, asio::buffer(output_), std::move(then));
  }

  void receive() {
    const std::span<char> room = input_.reserve(32 * 1024);
    OnTransfer then = [self = shared_from_this()](error_code failure, std::size_t count) {
      self->input_.commit(count);
      if (!self->finished_) self->parse(failure);
    };
    if (tls_) return tls_->async_read_some(asio::buffer(room.data(), room.size()), std::move(then));
    socket_.async_read_some(asio::buffer(room.data(), room.size()), std::move(then));
  }

  void parse(error_code failure) {
    if ((failure == asio::error::eof || failure == asio::ssl::error::stream_truncated) && parser_.is_header_done()) {
      failure = {};
      parser_.put_eof(failure);
    }
    while (!failure && !input_.empty() && !parser_.is_done()) {
      // Beast reserves memory for a claimed length as soon as the body begins.
      if (parser_.is_header_done() && parser_.content_length().value_or(0) > request_.max_body_bytes) {
        return finish(error("the answer is longer than {} bytes", request_.max_body_bytes));
      }
      input_.consume(parser_.put(asio::const_buffer(input_.data(), input_.size()), failure));
    }
    if (failure != wire::error::need_more && !proceed(failure)) return;

    auto& message = parser_.get();
    if (request_.on_data && parser_.is_header_done() && message.result_int() / 100 == 2) {
      extend_deadline();
      if (!message.body().empty()) request_.on_data(std::exchange(message.body(), {}));
      if (finished_) return;
    }
    if (message.body().size() + input_.size() > request_.max_body_bytes) {
      return finish(error("the answer is longer than {} bytes", request_.max_body_bytes));
    }
    if (!parser_.is_done()) return receive();
    Response response{.status = static_cast<int>(message.result_int()), .body = std::move(message.body())};
    for (const auto& field : message) response.headers.emplace_back(field.name_string(), field.value());
    finish(std::move(response));
  }

  void finish(Result<Response> outcome) {
    const auto self = shared_from_this();
    cancel();
    std::exchange(on_done_, nullptr)(std::move(outcome));
  }

  FetchRequest request_;
  OnDone on_done_;
  tcp::resolver resolver_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  net::Timer deadline_;
  wire::response_parser<wire::string_body> parser_;
  std::string host_;
  std::string output_;
  ByteBuffer input_;
  bool secure_ = false;
  bool finished_ = false;
};

std::unique_ptr<Fetch> Fetch::start(net::EventLoop& loop, FetchRequest request, OnDone on_done) {
  auto transfer = std::make_shared<Transfer>(loop, std::move(request), std::move(on_done));
  transfer->start();
  return std::unique_ptr<Fetch>(new Fetch(std::move(transfer)));
}

Fetch::Fetch(std::shared_ptr<Transfer> transfer) : transfer_(std::move(transfer)) {}
Fetch::~Fetch() { transfer_->cancel(); }

Status check_url(std::string_view url) {
  TRY(parse_url(url));
  return {};
}

std::string url_encode(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

}  // namespace redoubt::http
