#include "server/fleet/membership/stand_in.h"

#include "common/control/overflow_links.h"
#include "common/net/descriptors.h"
#include "common/resp/request_parser.h"
#include "common/tls/accept.h"

namespace redoubt::server {

struct StandIn::Waiting {
  std::unique_ptr<net::Connection> connection;
  net::Timer timer;
};

StandIn::StandIn(net::EventLoop& loop, const std::vector<Listeners::Port>& ports, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)) {
  for (const Listeners::Port& port : ports) {
    doors_.push_back({port.listener, tls::after_handshake(loop, port.tls, std::bind_front(&StandIn::take, this))});
  }
}

StandIn::~StandIn() = default;

void StandIn::set_accepting(bool accepting) {
  if (std::exchange(accepting_, accepting) == accepting) return;
  listeners_.clear();
  for (const Door& door : doors_) {
    if (!accepting) return;
    if (auto listener = door.shared(loop_, door.on_accept)) listeners_.push_back(listener.take());
  }
}

void StandIn::take(std::unique_ptr<net::Connection> connection) {
  // Nobody closes clients meanwhile, so the rest must wait in the system's queue.
  if (connection->descriptor() >= net::descriptors_for_clients()) listeners_.clear();
  const auto place = waiting_.insert(waiting_.end(), Waiting{std::move(connection), net::Timer(loop_)});
  place->timer.after(control::kTimeToAskForLink, [this, place] { sort(place, true); });
  place->connection->start({.on_data = [this, place] { sort(place, false); },
                            .on_close = [this, place](const net::Disconnect&) { waiting_.erase(place); }});
}

void StandIn::sort(Place place, bool is_overdue) {
  ByteBuffer& input = place->connection->input();
  resp::RequestParser parser;
  std::vector<std::string_view> request;
  const Result<std::size_t> size = parser.parse(input.view().substr(0, control::kLongestLinkRequest), request);
  if (size && *size == 0 && input.size() < control::kLongestLinkRequest && !is_overdue) return;
  std::unique_ptr<net::Connection> connection = std::move(place->connection);
  waiting_.erase(place);
  if (size && *size > 0 && control::is_link_request(request)) {
    if (Result<control::Greeting> greeting = control::parse_link_request(request);
        greeting && handlers_.serves(greeting->purpose)) {
      input.consume(*size);
      return handlers_.on_link(std::move(connection), greeting.take());
    }
  }
  handlers_.on_other(connection->detach());
}

}  // namespace redoubt::server
