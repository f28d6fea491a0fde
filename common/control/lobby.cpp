#include "common/control/lobby.h"

#include "common/base/text.h"
#include "common/net/descriptors.h"
#include "common/resp/request_parser.h"

namespace redoubt::control {
namespace {

constexpr std::string_view kFull = "ERR max number of clients reached";
constexpr Millis kPatience{500};  // A link speaks as soon as it has connected.
constexpr std::size_t kLongestRequest = 4096;

}  // namespace

struct Lobby::Guest {
  std::unique_ptr<net::Connection> connection;
  net::Timer timer;
};

Lobby::Lobby(net::EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}
Lobby::~Lobby() = default;

void Lobby::take(std::unique_ptr<net::Connection> connection) {
  if (guests_.size() >= net::reserved_descriptors() / 4) refuse(guests_.begin(), kFull);
  const auto guest = guests_.insert(guests_.end(), Guest{std::move(connection), net::Timer(loop_)});
  guest->timer.after(kPatience, [this, guest] { refuse(guest, kFull); });
  guest->connection->start({.on_data = [this, guest] { read(guest); },
                            .on_close = [this, guest](const net::Disconnect&) { refuse(guest, kFull); }});
}

void Lobby::read(Place guest) {
  ByteBuffer& input = guest->connection->input();
  resp::RequestParser parser;
  std::vector<std::string_view> request;
  const Result<std::size_t> size = parser.parse(input.view().substr(0, kLongestRequest), request);
  if (size && *size == 0 && input.size() < kLongestRequest) return;
  if (!size || !is_link_request(request)) return refuse(guest, kFull);
  Result<Greeting> greeting = parse_link_request(request);
  if (!greeting) return refuse(guest, greeting.error().message);
  input.consume(*size);
  const Status taken = handlers_.on_link(guest->connection, greeting.take());
  if (!taken) return refuse(guest, taken.error().message);
  guests_.erase(guest);
}

void Lobby::refuse(Place guest, std::string_view reason) {
  guest->connection->write(fmt::format("-{}\r\n", reason));
  guests_.erase(guest);
  if (handlers_.on_refusal) handlers_.on_refusal();
}

bool is_link_request(std::span<const std::string_view> request) {
  return request.size() >= 2 && equals_ignore_case(request[0], "redoubt") && equals_ignore_case(request[1], "link");
}

}  // namespace redoubt::control
