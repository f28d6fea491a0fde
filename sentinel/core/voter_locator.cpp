#include "sentinel/core/voter_locator.h"

#include "sentinel/core/move_patience.h"

namespace redoubt::sentinel {
namespace {

// A voter that has only restarted dials the others a moment before they reach it.
constexpr Seconds kTimeToReachVoter{2};

}  // namespace

net::Address VoterLocator::own_address() const {
  const auto is_own = [&](const net::Address& address) { return peers_.answering_at(address) == options_.id; };
  const Voter* self = store_.topology().find_voter(options_.id);
  if (self != nullptr && is_own(self->address)) return self->address;
  net::Address offered{options_.offered_host.value_or(options_.address.host), options_.address.port};
  for (const net::Address& address : options_.peers) {
    if (is_own(address) && net::is_loopback(address) == net::is_loopback(offered)) return address;
  }
  return offered;
}

std::optional<net::Address> VoterLocator::address_of(const SentinelId& id) const {
  if (id == options_.id) return own_address().host == net::kCallingHost ? options_.address : own_address();
  if (!peers_.is_live(id)) return std::nullopt;
  const Peers::Peer& peer = *peers_.find(id);
  std::optional<net::Address> address = peer.hello->address;
  if (address && address->host == net::kCallingHost) address->host = peer.remote_host;
  return address && net::is_host(address->host) ? address : std::nullopt;
}

std::optional<Site> VoterLocator::site_of(const SentinelId& id) const {
  if (id == options_.id) return options_.site == Site{} ? std::nullopt : std::optional(options_.site);
  return peers_.is_live(id) ? peers_.find(id)->hello->site : std::nullopt;
}

std::vector<control::ObservedSentinel> VoterLocator::standbys() const {
  const Topology& topology = store_.topology();
  std::vector<SentinelId> ids = peers_.live();
  ids.push_back(options_.id);
  std::vector<control::ObservedSentinel> found;
  for (const SentinelId& id : ids) {
    if (!store_.ready() || topology.find_voter(id) != nullptr) continue;
    std::optional<net::Address> address = address_of(id);
    for (const Voter& voter : topology.voters) {
      if (peers_.answering_at(voter.address) == id) address = voter.address;
    }
    if (!address) continue;
    found.push_back({.id = id,
                     .address = *address,
                     .reachable = true,
                     .version = id == options_.id ? topology.version : peers_.find(id)->hello->version,
                     .format = peers_.format_of(id),
                     .site = site_of(id)});
  }
  return found;
}

void VoterLocator::review() {
  const Topology& topology = store_.topology();
  const std::optional<std::size_t> rank = store_.rank();
  std::erase_if(moves_, [&](const auto& move) { return !rank || topology.find_voter(move.first) == nullptr; });
  if (!rank || !topology.is_upgraded()) return;
  for (const Voter& voter : topology.voters) {
    // The first voter's own address is for the second to judge.
    const bool is_ours = voter.id == store_.leader() && voter.id != options_.id ? rank == 1U : rank == 0U;
    if (!is_ours || !peers_.is_live(voter.id)) {
      moves_.erase(voter.id);
      continue;
    }
    LocateVoter change{voter.id, voter.id == options_.id ? voter.address : locate(voter), site_of(voter.id)};
    if (proposing_ || (change.address == voter.address && change.site == voter.site)) continue;
    // It names an address even when only the site changes, so it must not undo a move that came first.
    proposing_ = true;
    store_.submit(control::Propose{.change = std::move(change), .if_version = topology.version}, Store::Route::kDirect,
                  [this](const control::Outcome&) { proposing_ = false; });
  }
}

net::Address VoterLocator::locate(const Voter& voter) {
  const std::optional<net::Address> given = address_of(voter.id);
  if (!given || given == voter.address || peers_.answering_at(voter.address) == voter.id) {
    moves_.erase(voter.id);
    return voter.address;
  }
  Move& move = moves_[voter.id];
  if (move.to != *given) move = {*given, io_.now()};
  const bool is_due = io_.since(move.since) >= kTimeToReachVoter + patience_before_move(voter.address, move.to);
  return is_due && peers_.answering_at(move.to) == voter.id ? move.to : voter.address;
}

std::set<net::Address> VoterLocator::addresses_to_try() const {
  std::set<net::Address> addresses;
  for (const auto& [id, move] : moves_) addresses.insert(move.to);
  return addresses;
}

}  // namespace redoubt::sentinel
