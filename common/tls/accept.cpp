#include "common/tls/accept.h"

#include <list>

#include "common/base/log.h"
#include "common/net/event_loop.h"
#include "common/net/pending_handshakes.h"
#include "common/tls/context.h"
#include "common/tls/session.h"

namespace redoubt::tls {
namespace {

constexpr Seconds kHandshakeTimeout{10};
constexpr Seconds kQuietTime{10};  // Between two warnings, since a peer that is set up wrongly keeps dialling.

class Handshakes {
 public:
  Handshakes(net::Scheduler& scheduler, const Context& context, net::Listener::OnAccept on_accept)
      : scheduler_(scheduler), context_(context), on_accept_(std::move(on_accept)) {}

  void begin(std::unique_ptr<net::Connection> connection) {
    const auto place = pending_.insert(pending_.end(), {std::move(connection), net::Timer(scheduler_)});
    place->pending_place =
        handshakes_.add(place->connection->descriptor(), std::bind_front(&Handshakes::give_up, this, place));
    place->deadline.after(kHandshakeTimeout, [this, place] { give_up(place, "its TLS handshake timed out"); });
    place->connection->secure(context_.accept());
    place->connection->start({.on_connect = [this, place] { finish(place); },
                              .on_close =
                                  [this, place](const net::Disconnect& why) {
                                    // Port checks connect and close.
                                    if (why.cause == net::Disconnect::Cause::kClosed)
                                      return void(pending_.erase(place));
                                    give_up(place, why.message);
                                  },
                              .urgency = net::Urgency::kUrgent});
  }

 private:
  struct Pending {
    std::unique_ptr<net::Connection> connection;
    net::Timer deadline;
    net::PendingHandshakes::Place pending_place;
  };
  using Place = std::list<Pending>::iterator;

  void finish(Place place) {
    std::unique_ptr<net::Connection> connection = std::move(place->connection);
    pending_.erase(place);
    connection->start({});
    on_accept_(std::move(connection));
  }

  void give_up(Place place, std::string_view reason) {
    if (const Instant now = scheduler_.now(); now >= quiet_until_) {
      log::warn("Closed a connection from {}: {}", to_string(place->connection->remote()), reason);
      quiet_until_ = now + kQuietTime;
    }
    pending_.erase(place);
  }

  net::Scheduler& scheduler_;
  const Context& context_;
  net::Listener::OnAccept on_accept_;
  std::list<Pending> pending_;
  net::PendingHandshakes handshakes_;
  Instant quiet_until_;
};

}  // namespace

net::Listener::OnAccept after_handshake(net::Scheduler& scheduler, const Context* context,
                                        net::Listener::OnAccept on_accept) {
  if (context == nullptr) return on_accept;
  return [handshakes = std::make_shared<Handshakes>(scheduler, *context, std::move(on_accept))](
             std::unique_ptr<net::Connection> connection) { handshakes->begin(std::move(connection)); };
}

}  // namespace redoubt::tls
