#include "sentinel/io/peers.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kDeadLink{4000};
constexpr unsigned kTicksBetweenQuestions = 10;

}  // namespace

Peers::Wire::Wire(Peers& owner)
    : channel(owner.io_, [this, &owner](const Arrival& arrival) { owner.receive(*this, arrival); }),
      heard(owner.io_.now()) {}

Peers::Peers(Io& io, SentinelId self, RunId run, Handlers handlers)
    : io_(io), self_(std::move(self)), run_(std::move(run)), handlers_(std::move(handlers)), ticker_(io, [this] {
        tick();
      }) {
  ticker_.soon();
}

void Peers::keep_dialling(const std::set<net::Address>& addresses) {
  std::set<net::Address> missing = addresses;
  for (Wire& wire : wires_) {
    // A link that is no longer wanted stays while it works: its other end may still have to learn why.
    if (wire.dialled && missing.erase(*wire.dialled) == 0) wire.dialled.reset();
  }
  for (const net::Address& address : missing) {
    if (own_addresses_.contains(address)) continue;
    Wire& wire = wires_.emplace_back(*this);
    wire.dialled = address;
    wire.channel.dial(Dial::Kind::kPeer, address);
  }
}

void Peers::accept(LinkId link, const control::Identity& identity, const std::string& remote_host) {
  Wire& wire = wires_.emplace_back(*this);
  wire.channel.adopt(link);
  if (identity.id != self_.text) is_copy(identity) ? wire.channel.close() : open(wire, identity, remote_host);
}

// A sentinel that has restarted no longer speaks on its old links.
bool Peers::is_copy(const control::Identity& identity) {
  const SentinelId id{identity.id};
  const Peer* known = find(id);
  if (known == nullptr || known->run == identity.run) return false;
  const auto original = std::ranges::find_if(wires_, [&](const Wire& wire) {
    return wire.id == id && wire.dialled && io_.since(wire.heard) < 3 * kHeartbeat;
  });
  if (original == wires_.end()) return false;
  if (refused_.run != identity.run) refused_ = {identity.run, io_.now()};
  // After a power cut the old links stay open for a moment, so only a run that speaks again is known to be a second
  // one.
  if (original->heard > refused_.first && !std::exchange(refused_.logged, true)) {
    io_.warn(fmt::format("Refused a second sentinel with the id of the one at {}: its directory is a copy",
                         to_string(*original->dialled)));
  }
  return true;
}

void Peers::meet_twin(Wire& wire) {
  wire.channel.close();
  if (!wire.dialled) return;
  if (!twin_) twin_ = {*wire.dialled, io_.now()};
  const std::string failure = "it has this sentinel's id, so one's directory is a copy of the other's";
  if (std::exchange(wire.failure, failure) != failure) {
    io_.warn(fmt::format("No link to the sentinel at {}: {}", to_string(*wire.dialled), failure));
  }
}

void Peers::tick() {
  ticker_.on_next_beat(kHeartbeat);
  const auto silent_for = [&](Instant heard) { return io_.since(std::max(heard, io_.awake_since())); };
  for (Wire& wire : wires_) {
    if (wire.channel.in_use() && silent_for(wire.heard) > kDeadLink) drop(wire);
    if (wire.channel.in_use() || !wire.dialled) continue;
    wire.heard = io_.now();
    wire.channel.dial(Dial::Kind::kPeer, *wire.dialled);
  }
  wires_.remove_if([](const Wire& wire) { return !wire.channel.in_use(); });
  for (auto& [id, peer] : peers_) {
    if (silent_for(peer.heard) <= kSilence) continue;
    silenced_.insert(id);
    set_live(id, peer, false);
  }
  // So that a check knows how far away each peer is.
  if (ticks_++ % kTicksBetweenQuestions == 0) {
    for (auto& [id, peer] : peers_) ask(id, peer);
  }
  const Send::Payload hello = std::make_shared<const PeerMessage>(handlers_.hello());
  for (Wire& wire : wires_) {
    if (!wire.id.empty()) wire.channel.send(hello);
  }
}

void Peers::ask(const SentinelId& id, Peer& peer) {
  if (peer.asked || format_of(id) == kFirstFormat) return;
  peer.asked.emplace(io_.now());
  Hello question = handlers_.hello();
  question.asks = true;
  send(id, std::move(question));
}

void Peers::check() {
  for (auto& [id, peer] : peers_) {
    ask(id, peer);
    peer.is_checked = peer.asked.has_value();
  }
  checker_.soon();
}

void Peers::judge_checks() {
  for (auto& [id, peer] : peers_) {
    if (!peer.is_checked || peer.quiet) continue;
    const Millis timeout = peer.delays.timeout(kSilence, io_.now());
    peer.quiet = peer.asked->has_run_out(timeout, io_.now());
    peer.quiet ? handlers_.on_change() : checker_.no_later_than(peer.asked->deadline(timeout));
  }
}

void Peers::receive(Wire& wire, const Arrival& arrival) {
  if (const auto* opened = std::get_if<Opened>(&arrival)) {
    if (opened->peer.program != control::Program::kSentinel) return drop(wire);
    if (opened->peer.id != self_.text)
      return is_copy(opened->peer) ? wire.channel.close() : open(wire, opened->peer, opened->remote.host);
    if (opened->peer.run != run_) return meet_twin(wire);
    if (wire.dialled) own_addresses_.insert(*std::exchange(wire.dialled, std::nullopt));
    wire.channel.close();
    handlers_.on_change();
  } else if (const auto* closed = std::get_if<net::Disconnect>(&arrival)) {
    if (wire.dialled && std::exchange(wire.failure, closed->message) != closed->message) {
      io_.warn(fmt::format("No link to the sentinel at {}: {}", to_string(*wire.dialled), closed->message));
    }
    drop(wire);
  } else if (const auto* message = std::get_if<PeerPtr>(&arrival); message != nullptr && !wire.id.empty()) {
    hear(wire, **message);
  }
}

void Peers::open(Wire& wire, const control::Identity& identity, const std::string& remote_host) {
  const SentinelId id{identity.id};
  if (const Peer* known = find(id); known != nullptr && known->run != identity.run) {
    for (Wire& old : wires_) {
      if (old.id == id) drop(old);
    }
  }
  wire.id = id;
  wire.failure.clear();
  Peer& peer = peers_[id];
  peer.run = identity.run;
  if (peer.remote_host.empty() || !net::is_loopback({remote_host})) peer.remote_host = remote_host;
  peer.heard = wire.heard = io_.now();
  wire.channel.send(std::make_shared<const PeerMessage>(handlers_.hello()));
  wire.channel.send(std::make_shared<const PeerMessage>(suspects_));
  handlers_.on_change();
}

void Peers::hear(Wire& wire, const PeerMessage& message) {
  const SentinelId id = wire.id;
  Peer& peer = peers_.at(id);
  peer.heard = wire.heard = io_.now();
  if (const std::optional<control::Wait> asked = std::exchange(peer.asked, std::nullopt)) {
    const Micros delay = io_.now() - asked->began();
    if (delay < kHeartbeat * 2 && asked->began() >= io_.awake_since()) peer.delays.note(delay, io_.now());
  }
  peer.is_checked = false;
  if (std::exchange(peer.quiet, false)) handlers_.on_change();
  if (const auto* suspects = std::get_if<Suspects>(&message)) {
    return hear_suspects(id, peer, *suspects);
  }
  if (const auto* hello = std::get_if<Hello>(&message)) {
    // The handshake could not tell if either side was still blank then.
    const FleetId fleet = handlers_.hello().fleet;
    if (!fleet.empty() && !hello->fleet.empty() && fleet != hello->fleet) return drop(wire);
    const bool changed = !peer.hello || peer.hello->able != hello->able || peer.hello->fleet != hello->fleet;
    peer.hello = *hello;
    if (hello->asks) wire.channel.send(std::make_shared<const PeerMessage>(handlers_.hello()));
    if (silenced_.erase(id) > 0) peer.returned = io_.now();
    set_live(id, peer, true);
    if (changed) handlers_.on_change();
  }
  handlers_.on_message(id, message);
}

void Peers::drop(Wire& wire) {
  wire.channel.close();
  const SentinelId id = std::exchange(wire.id, {});
  if (id.empty()) return;
  if (std::ranges::find(wires_, id, &Wire::id) != wires_.end()) return send(id, suspects_);  // They may have been lost.
  Peer& peer = peers_.at(id);
  take_suspects(peer, {});
  set_live(id, peer, false);
  peers_.erase(id);
  handlers_.on_change();
}

void Peers::set_live(const SentinelId& id, Peer& peer, bool live) {
  if (std::exchange(peer.live, live) == live) return;
  handlers_.on_liveness(id, live);
  handlers_.on_change();
}

void Peers::hear_suspects(const SentinelId& id, Peer& peer, const Suspects& heard) {
  if (heard.asks) send(id, suspects_);
  if (heard.sequence <= peer.suspects.sequence) return;
  if (!heard.base) return take_suspects(peer, {heard.sequence, heard.nodes});
  if (heard.base == peer.suspects.sequence) {
    Suspects all{heard.sequence, peer.suspects.nodes};
    all.nodes.update(heard.nodes, heard.cleared);
    return take_suspects(peer, std::move(all));
  }
  send(id, Suspects{.asks = true});
}

void Peers::take_suspects(Peer& peer, Suspects suspects) {
  std::swap(peer.suspects, suspects);
  std::vector<NodeId> cleared;
  for (const Suspect& suspect : peer.suspects.nodes.changed_since(suspects.nodes, cleared)) {
    handlers_.on_suspects(suspect.group);
  }
  for (const NodeId& node : cleared) handlers_.on_suspects(suspects.nodes.find(node)->group);
}

void Peers::share(Table<Suspect> suspects) {
  Suspects difference{.sequence = suspects_.sequence + 1, .base = suspects_.sequence};
  difference.nodes = suspects.changed_since(suspects_.nodes, difference.cleared);
  if (difference.nodes.empty() && difference.cleared.empty()) return;
  suspects_ = {difference.sequence, std::move(suspects)};
  const auto whole = std::make_shared<const PeerMessage>(suspects_);
  const auto brief = std::make_shared<const PeerMessage>(std::move(difference));
  for (const auto& [id, peer] : peers_) send(id, peer.hello && peer.hello->format > kFirstFormat ? brief : whole);
}

void Peers::send(const SentinelId& to, PeerMessage message) {
  send(to, std::make_shared<const PeerMessage>(std::move(message)));
}

void Peers::send(const SentinelId& to, const PeerPtr& message) {
  // The oldest link keeps messages in order, unless it has gone quiet while another has not.
  Wire* best = nullptr;
  for (Wire& wire : wires_) {
    if (wire.id == to && (best == nullptr || wire.heard - best->heard > 3 * kHeartbeat)) best = &wire;
  }
  if (best != nullptr) best->channel.send(message);
}

void Peers::broadcast(PeerMessage message) {
  const auto shared = std::make_shared<const PeerMessage>(std::move(message));
  for (const auto& [id, peer] : peers_) send(id, shared);
}

const Peers::Peer* Peers::find(const SentinelId& id) const {
  const auto found = peers_.find(id);
  return found == peers_.end() ? nullptr : &found->second;
}

bool Peers::is_live(const SentinelId& id) const {
  const Peer* peer = find(id);
  return id == self_ || (peer != nullptr && peer->live);
}

std::vector<SentinelId> Peers::live() const {
  std::vector<SentinelId> ids;
  for (const auto& [id, peer] : peers_) {
    if (peer.live) ids.push_back(id);
  }
  return ids;
}

int Peers::format_of(const SentinelId& id) const {
  if (id == self_) return kFormatVersion;
  return is_live(id) ? find(id)->hello->format : kFirstFormat;
}

std::optional<SentinelId> Peers::answering_at(const net::Address& address) const {
  if (own_addresses_.contains(address)) return self_;
  for (const Wire& wire : wires_) {
    if (wire.dialled == address && !wire.id.empty() && is_live(wire.id)) return wire.id;
  }
  return std::nullopt;
}

}  // namespace redoubt::sentinel
