#include "common/control/overflow_links.h"

#include "common/base/text.h"
#include "common/net/descriptors.h"
#include "common/resp/errors.h"
#include "common/resp/request_parser.h"

namespace redoubt::control {

struct OverflowLinks::Waiting {
  std::unique_ptr<net::Connection> connection;
  net::Timer timer;
};

OverflowLinks::OverflowLinks(net::EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}
OverflowLinks::~OverflowLinks() = default;

void OverflowLinks::take(std::unique_ptr<net::Connection> connection) {
  if (waiting_.size() >= net::reserved_descriptors() / 4) refuse(waiting_.begin(), resp::kTooManyClients);
  const auto place =
      waiting_.insert(waiting_.end(), Waiting{std::move(connection), net::Timer(loop_, net::Urgency::kUrgent)});
  place->timer.after(kTimeToAskForLink, [this, place] { refuse(place, resp::kTooManyClients); });
  place->connection->start({.on_data = [this, place] { read(place); },
                            .on_close = [this, place](const net::Disconnect&) { refuse(place, resp::kTooManyClients); },
                            .urgency = net::Urgency::kUrgent});
}

void OverflowLinks::read(Place place) {
  ByteBuffer& input = place->connection->input();
  resp::RequestParser parser;
  std::vector<std::string_view> request;
  const Result<std::size_t> size = parser.parse(input.view().substr(0, kLongestLinkRequest), request);
  if (size && *size == 0 && input.size() < kLongestLinkRequest) return;
  if (!size || !is_link_request(request)) return refuse(place, resp::kTooManyClients);
  Result<Greeting> greeting = parse_link_request(request);
  if (!greeting) return refuse(place, greeting.error().message);
  input.consume(*size);
  const Status taken = handlers_.on_link(place->connection, greeting.take());
  if (!taken) return refuse(place, taken.error().message);
  waiting_.erase(place);
}

void OverflowLinks::refuse(Place place, std::string_view reason) {
  place->connection->write(fmt::format("-{}\r\n", reason));
  waiting_.erase(place);
  if (handlers_.on_refusal) handlers_.on_refusal();
}

bool is_link_request(std::span<const std::string_view> request) {
  return request.size() >= 2 && equals_ignore_case(request[0], "redoubt") && equals_ignore_case(request[1], "link");
}

}  // namespace redoubt::control
