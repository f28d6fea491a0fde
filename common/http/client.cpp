#include "common/http/client.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <limits>
#include <sstream>

#include "common/net/connection.h"
#include "common/net/event_loop.h"
#include "common/tls/context.h"

namespace redoubt::http {

namespace {

namespace urls = boost::urls;
namespace wire = boost::beast::http;
using boost::system::error_code;

constexpr int kKeepaliveSeconds = 60;

const tls::Context& system_authorities() {
  static const std::unique_ptr<tls::Context> context = tls::Context::load({}, tls::Context::Use::kDialling).take();
  return *context;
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
      : loop_(loop), request_(std::move(request)), on_done_(std::move(on_done)), deadline_(loop) {
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_.header_limit(64 * 1024);
    parser_.skip(request_.method == "HEAD");
  }

  void start() {
    const Result<urls::url_view> url = parse_url(request_.url);
    if (!url) return deadline_.after(Micros::zero(), [this, failure = url.error()] { finish(failure); });
    const bool secure = url->scheme_id() == urls::scheme::https;
    const std::uint16_t usual_port = secure ? 443 : 80;
    const tls::Context* tls = request_.tls;
    if (secure && tls == nullptr) tls = &system_authorities();
    extend_deadline();
    connection_ = loop_.dial({url->host_address(), url->has_port() ? url->port_number() : usual_port},
                             {.on_connect = [this] { connection_->set_keepalive(kKeepaliveSeconds); },
                              .on_data = [this] { parse(); },
                              .on_close = [this](const net::Disconnect& why) { on_close(why); }},
                             secure ? tls : nullptr);
    connection_->write(serialize(*url));
  }

  void cancel() {
    deadline_.cancel();
    connection_.reset();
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

  void parse() {
    const auto self = shared_from_this();
    ByteBuffer& input = connection_->input();
    error_code failure;
    while (!failure && !input.empty() && !parser_.is_done()) {
      // Beast reserves memory for a claimed length as soon as the body begins.
      if (parser_.is_header_done() && parser_.content_length().value_or(0) > request_.max_body_bytes) {
        return finish(error("the answer is longer than {} bytes", request_.max_body_bytes));
      }
      input.consume(parser_.put(boost::asio::const_buffer(input.data(), input.size()), failure));
    }
    if (failure && failure != wire::error::need_more) return finish(Error{failure.message()});

    auto& message = parser_.get();
    if (request_.on_data && parser_.is_header_done() && message.result_int() / 100 == 2) {
      extend_deadline();
      if (!message.body().empty()) request_.on_data(std::exchange(message.body(), {}));
      if (!connection_) return;
    }
    if (message.body().size() + input.size() > request_.max_body_bytes) {
      return finish(error("the answer is longer than {} bytes", request_.max_body_bytes));
    }
    if (parser_.is_done()) finish(take_response());
  }

  void on_close(const net::Disconnect& why) {
    if (why.cause != net::Disconnect::Cause::kClosed || !parser_.is_header_done()) return finish(Error{why.message});
    error_code failure;
    parser_.put_eof(failure);
    failure ? finish(Error{failure.message()}) : finish(take_response());
  }

  Response take_response() {
    auto& message = parser_.get();
    Response response{.status = static_cast<int>(message.result_int()), .body = std::move(message.body())};
    for (const auto& field : message) response.headers.emplace_back(field.name_string(), field.value());
    return response;
  }

  void finish(Result<Response> outcome) {
    const auto self = shared_from_this();
    cancel();
    std::exchange(on_done_, nullptr)(std::move(outcome));
  }

  net::EventLoop& loop_;
  FetchRequest request_;
  OnDone on_done_;
  std::unique_ptr<net::Connection> connection_;
  net::Timer deadline_;
  wire::response_parser<wire::string_body> parser_;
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
