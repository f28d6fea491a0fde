#include "tests/sim/world/network.h"

#include <algorithm>

namespace redoubt::sim {

struct LinkEnd {
  Host* host = nullptr;
  std::uint64_t life = 0;
  Host* remote = nullptr;
  std::weak_ptr<LinkEnd> peer;
  Receiver receiver;
  Instant last_arrival{};
  bool closed = false;
  bool severed = false;  // Nothing more that it sends will arrive.
};

namespace {

constexpr Millis kDialTimeout{1000};
constexpr Millis kLongestStraggle{400};

bool is_repeatable(const Packet& packet) {
  const auto* message = std::get_if<sentinel::ControlPtr>(&packet);
  if (message == nullptr) return std::holds_alternative<sentinel::PeerPtr>(packet);
  return std::holds_alternative<control::Propose>(**message) || std::holds_alternative<control::ViewUpdate>(**message);
}

// Suspicions are sent again only when a link is replaced, so they are lost only with one.
bool is_losable(const Packet& packet) {
  const auto* message = std::get_if<sentinel::PeerPtr>(&packet);
  return message != nullptr && !std::holds_alternative<sentinel::Suspects>(**message);
}

}  // namespace

Socket& Socket::operator=(Socket&& other) noexcept {
  close();
  network_ = other.network_;
  end_ = std::move(other.end_);
  return *this;
}

void Socket::listen(Receiver receiver) { end_->receiver = std::move(receiver); }

void Socket::send(Packet packet) {
  if (end_) network_->send(end_, std::move(packet));
}

void Socket::close() {
  const std::shared_ptr<LinkEnd> end = std::move(end_);
  if (!end) return;
  end->closed = true;
  const auto peer = end->peer.lock();
  if (peer && end->host->powered && !end->severed) network_->send_in_order(*end->host, peer, Closed::kClosed);
}

void Network::attach(Host& host) {
  host.index = hosts_.size();
  hosts_.push_back(&host);
  cut_until_.assign(hosts_.size(), std::vector<Instant>(hosts_.size()));
}

void Network::cut(const Host& from, const Host& to, Micros duration) {
  Instant& until = cut_until_[from.index][to.index];
  if (&from != &to) until = std::max(until, world_.now() + duration);
}

Micros Network::transit(const Host& from, const Host& to) {
  Micros delay = world_.up_to(world_.scenario.latency);
  if (weather.delay > 0 && world_.chance(weather.delay)) delay += world_.up_to(kLongestStraggle / 2);
  const Instant healed = cut_until_[from.index][to.index];
  if (healed > world_.now()) delay += healed - world_.now() + world_.up_to(Millis(50));
  return delay;
}

Socket Network::dial(Host& from, const net::Address& to, Purpose purpose, Receiver receiver) {
  Host& callee = **std::ranges::find(hosts_, to, &Host::address);
  const auto end = std::make_shared<LinkEnd>(LinkEnd{&from, from.life, &callee, {}, std::move(receiver)});
  world_.after(transit(from, callee) + transit(callee, from), [=, this, &callee, identity = from.process->identity()] {
    if (end->closed) return;
    if (!callee.powered) return deliver(end, kDialTimeout, Closed::kFailed);
    if (!callee.process) return deliver(end, {}, Closed::kRefused);
    const auto link = std::make_shared<LinkEnd>(LinkEnd{&callee, callee.life, end->host, end});
    world_.after(callee, {}, [=, this, &callee] {
      if (end->closed) return;
      end->peer = link;
      ends_.push_back(end);
      send_in_order(callee, end, std::make_shared<const control::Identity>(callee.process->identity()));
      callee.process->accept(Socket(*this, link), purpose, identity);
    });
    world_.after(kDialTimeout, [this, end] {
      if (end->last_arrival == Instant{}) deliver(end, {}, Closed::kFailed);
    });
  });
  return {*this, end};
}

void Network::send(const End& from, Packet packet) {
  if (from->severed || from->closed) return;
  const End to = from->peer.lock();
  if (!to || to->closed) {
    // A machine that is up resets a link that it does not know.
    if (from->remote->powered) send_in_order(*from->remote, from, Closed::kFailed);
    return;
  }
  if (weather.duplication > 0 && is_repeatable(packet) && world_.chance(weather.duplication)) {
    const Micros queued = std::max(to->last_arrival - world_.now(), Micros(0));
    deliver(to, queued + transit(*from->host, *to->host) + world_.up_to(kLongestStraggle), packet);
  }
  if (weather.loss > 0 && world_.chance(weather.loss)) {
    if (!is_losable(packet)) sever(from);
    return;
  }
  send_in_order(*from->host, to, std::move(packet));
}

void Network::send_in_order(const Host& from, const End& to, Packet packet) {
  to->last_arrival = std::max(to->last_arrival, world_.now() + transit(from, *to->host));
  deliver(to, to->last_arrival - world_.now(), std::move(packet));
}

void Network::deliver(const End& to, Micros delay, Packet packet) {
  if (to->closed || to->life != to->host->life) return;
  world_.after(*to->host, delay, [to, packet = std::move(packet)] {
    if (to->closed) return;
    to->closed = std::holds_alternative<Closed>(packet);
    to->receiver(packet);
  });
}

// Each side finds out in its own time.
void Network::sever(const End& end) {
  for (const End& side : {end, end->peer.lock()}) {
    if (!side || std::exchange(side->severed, true)) continue;
    const Micros unnoticed = world_.chance(0.3) ? world_.up_to(kLongestStraggle) : Micros(0);
    side->last_arrival = std::max(side->last_arrival, world_.now() + unnoticed);
    send_in_order(*side->host, side, Closed::kFailed);
  }
}

void Network::break_links_of(const Host& host) {
  std::erase_if(ends_, [](const auto& end) { return end.expired(); });
  for (const auto& weak : ends_) {
    const End end = weak.lock();
    if ((end->host == &host || end->remote == &host) && world_.chance(0.7)) sever(end);
  }
}

}  // namespace redoubt::sim
