#include "common/net/tls_accept.h"

#include <list>

#include "common/base/log.h"
#include "common/net/event_loop.h"
#include "common/net/strangers.h"
#include "common/tls/context.h"
#include "common/tls/session.h"

namespace redoubt::net {
namespace {

constexpr Seconds kPatience{10};
constexpr Seconds kQuietTime{10};  // Between two warnings, since a peer that is set up wrongly keeps dialling.

class Handshakes {
 public:
  Handshakes(EventLoop& loop, const tls::Context& context, Listener::OnAccept on_accept)
      : loop_(loop), context_(context), on_accept_(std::move(on_accept)) {}

  void begin(std::unique_ptr<Connection> connection) {
    const auto place = pending_.insert(pending_.end(), {std::move(connection), Timer(loop_)});
    place->stranger =
        strangers_.add(place->connection->descriptor(), std::bind_front(&Handshakes::give_up, this, place));
    place->deadline.after(kPatience, [this, place] { give_up(place, "its TLS handshake timed out"); });
    place->connection->secure(context_.accept());
    place->connection->start({.on_connect = [this, place] { finish(place); },
                              .on_close =
                                  [this, place](const Disconnect& why) {
                                    // Port checks connect and close.
                                    if (why.cause == Disconnect::Cause::kClosed) return void(pending_.erase(place));
                                    give_up(place, why.message);
                                  }});
  }

 private:
  struct Pending {
    std::unique_ptr<Connection> connection;
    Timer deadline;
    Strangers::Place stranger;
  };
  using Place = std::list<Pending>::iterator;

  void finish(Place place) {
    std::unique_ptr<Connection> connection = std::move(place->connection);
    pending_.erase(place);
    connection->start({});
    on_accept_(std::move(connection));
  }

  void give_up(Place place, std::string_view reason) {
    if (const Instant now = monotonic_now(); now >= quiet_until_) {
      log::warn("Closed a connection from {}: {}", to_string(place->connection->remote()), reason);
      quiet_until_ = now + kQuietTime;
    }
    pending_.erase(place);
  }

  EventLoop& loop_;
  const tls::Context& context_;
  Listener::OnAccept on_accept_;
  std::list<Pending> pending_;
  Strangers strangers_;
  Instant quiet_until_;
};

}  // namespace

Listener::OnAccept after_tls_handshake(EventLoop& loop, const tls::Context* context, Listener::OnAccept on_accept) {
  if (context == nullptr) return on_accept;
  return [handshakes = std::make_shared<Handshakes>(loop, *context, std::move(on_accept))](
             std::unique_ptr<Connection> connection) { handshakes->begin(std::move(connection)); };
}

}  // namespace redoubt::net
