#include "server/fleet/membership/pulses.h"

#include <algorithm>

namespace redoubt::server {

struct Pulses::Peer {
  Peer(net::EventLoop& loop, const Roster::Entry& entry) : address(entry.address), pulse(entry.member), retry(loop) {}

  const topology::Member& member() const { return pulse.contact().member; }

  net::Address address;
  Pulse pulse;
  Contact::State told = Contact::State::kUnknown;
  bool is_dialled = false;
  std::unique_ptr<control::Handshake> handshake;
  std::unique_ptr<net::Connection> connection;
  net::Timer retry;
  Millis retry_pause{};
};

Pulses::Pulses(net::EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)), timer_(loop) {}
Pulses::~Pulses() = default;

void Pulses::follow(Roster roster) {
  roster_ = std::move(roster);
  const topology::Member self = roster_.credentials.self.member();
  const std::size_t removed = peers_.remove_if([&](const Peer& peer) {
    return std::ranges::none_of(roster_.others, [&](const Roster::Entry& entry) {
      return entry.member == peer.member() && entry.address == peer.address;
    });
  });
  for (const Roster::Entry& entry : roster_.others) {
    if (std::ranges::count(peers_, entry.member, &Peer::member) > 0) continue;
    Peer& peer = peers_.emplace_back(loop_, entry);
    peer.is_dialled = self.node < entry.member.node;
    if (peer.is_dialled) dial(peer);
  }
  set_pace();
  if (removed > 0) handlers_.on_change();
}

void Pulses::set_idle(bool idle) {
  if (std::exchange(idle_, idle) != idle) set_pace();
}

void Pulses::set_pace() {
  using enum Pulse::Rate;
  const bool leads = roster_.adaptive && roster_.primary == roster_.credentials.self.member();
  const Pulse::Pace pace{!leads ? kSlow : idle_ ? kSteady : kQuick, roster_.down_after};
  for (Peer& peer : peers_) peer.pulse.set_pace(pace, loop_.now());
  act();
}

void Pulses::dial(Peer& peer) {
  peer.handshake =
      control::Handshake::dial(loop_, peer.address, kPulsePurpose, roster_.credentials, [this, &peer](auto opened) {
        peer.handshake.reset();
        if (!opened || opened->peer.member() != peer.member()) return dial_later(peer);
        open(peer, std::move(opened->connection));
      });
}

void Pulses::dial_later(Peer& peer) {
  peer.retry_pause = std::clamp(2 * peer.retry_pause, Millis(2), Millis(250));
  peer.retry.after(peer.retry_pause, [this, &peer] { dial(peer); });
}

void Pulses::accept(std::unique_ptr<net::Connection> connection, control::Greeting greeting,
                    control::Credentials credentials) {
  const auto place = handshakes_.emplace(handshakes_.end());
  *place = control::Handshake::accept(
      loop_, std::move(connection), std::move(greeting), std::move(credentials), [this, place](auto opened) {
        handshakes_.erase(place);
        // One that this node's view does not list yet will dial again.
        const auto peer = opened ? std::ranges::find(peers_, opened->peer.member(), &Peer::member) : peers_.end();
        if (peer != peers_.end() && !peer->is_dialled) open(*peer, std::move(opened->connection));
      });
}

void Pulses::open(Peer& peer, std::unique_ptr<net::Connection> connection) {
  peer.connection = std::move(connection);
  peer.connection->start({.on_data =
                              [this, &peer] {
                                ByteBuffer& input = peer.connection->input();
                                peer.pulse.on_input(input.view(), loop_.now());
                                input.consume(input.size());
                                peer.retry_pause = {};
                                act();
                              },
                          .on_close =
                              [this, &peer](const net::Disconnect&) {
                                close(peer, true);
                                act();
                              }});
  peer.pulse.on_open(loop_.now());
  act();
}

void Pulses::close(Peer& peer, bool by_peer) {
  peer.connection.reset();
  peer.pulse.on_closed(by_peer);
  if (peer.is_dialled) dial_later(peer);
}

void Pulses::set_stalling(bool stalling) {
  for (Peer& peer : peers_) peer.pulse.set_stalling(stalling, loop_.now());
  act();
}

void Pulses::on_time() {
  const Instant now = loop_.now();
  for (Peer& peer : peers_) {
    peer.pulse.on_time(now);
    if (peer.is_dialled && peer.pulse.is_dead_link(now)) close(peer, false);
  }
  act();
}

void Pulses::act() {
  // A replica that misses its primary may be promoted for reaching the others, so it makes sure that it still does.
  const auto has_just_lost_primary = [&](const Peer& peer) {
    return peer.told == Contact::State::kHeard && peer.pulse.contact().is_missed() && peer.member() == roster_.primary;
  };
  const bool asks_again = std::ranges::any_of(peers_, has_just_lost_primary);
  bool changed = false;
  Instant next = Instant::max();
  for (Peer& peer : peers_) {
    if (asks_again) peer.pulse.ask_again(loop_.now());
    if (const std::string output = peer.pulse.take_output(); !output.empty()) peer.connection->write(output);
    changed |= std::exchange(peer.told, peer.pulse.contact().state) != peer.pulse.contact().state;
    next = std::min(next, peer.pulse.next_time());
  }
  // A timer that is early sets itself again, which saves a system call for most pulses.
  if (next < (timer_.pending() ? timer_due_ : Instant::max())) timer_.at(timer_due_ = next, [this] { on_time(); });
  if (changed) handlers_.on_change();
  for (Peer& peer : peers_) {
    if (peer.pulse.take_reunion()) handlers_.on_reunion(peer.member());
  }
}

std::vector<Contact> Pulses::contacts() const {
  std::vector<Contact> found;
  for (const Peer& peer : peers_) found.push_back(peer.pulse.contact());
  return found;
}

}  // namespace redoubt::server
