#include "server/access/user_exchange.h"

#include <algorithm>

#include "common/resp/value.h"
#include "server/access/shared_users.h"
#include "server/core/dispatcher.h"
#include "server/fleet/membership.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kPurpose = "users";
constexpr Seconds kPatience{10};
constexpr Millis kShortestPause{20};
constexpr Millis kLongestPause{1000};
constexpr std::size_t kLongestNote = 256 * 1024 * 1024;
constexpr int kKeepaliveSeconds = 30;

const topology::Shard* own_shard(const topology::NodeView& view) {
  return view.cluster ? view.cluster->find_shard(view.group->name) : nullptr;
}

std::vector<const topology::Node*> neighbours_in(const topology::NodeView& view, const topology::NodeId& self) {
  if (view.group->primary.node != self) return {&view.group->primary_node()};
  std::vector<const topology::Node*> nodes;
  for (const topology::Node& node : view.group->nodes) {
    if (node.id != self) nodes.push_back(&node);
  }
  if (own_shard(view) == nullptr) return nodes;
  for (const topology::Group& other : view.others) nodes.push_back(&other.primary_node());
  return nodes;
}

}  // namespace

UserExchange::UserExchange(Server& server) : server_(server), users_(server.get<SharedUsers>()) {
  Fleet& fleet = server.get<Membership>();
  fleet.on_view([this](const topology::NodeView& view) { follow(view); });
  fleet.accept_links(std::string(kPurpose), [this](auto opened) { answer(std::move(opened)); });
  users_.note_changed.connect([this] {
    for (auto& [member, neighbour] : neighbours_) {
      neighbour.agrees = false;
      schedule(member, neighbour);
    }
  });
}

void UserExchange::start() { or_throw(users_.load_file()); }

void UserExchange::follow(const topology::NodeView& view) {
  const Fleet& fleet = server_.get<Membership>();
  if (!view.group || view.group->find(fleet.self().node) == nullptr) {
    neighbours_.clear();
    return users_.belong_to("", false);
  }
  std::map<topology::Member, Neighbour> kept;
  for (const topology::Node* node : neighbours_in(view, fleet.self().node)) {
    kept.insert(neighbours_.extract(node->member()));
    kept.try_emplace(node->member(), server_.loop()).first->second.address = node->address;
  }
  neighbours_ = std::move(kept);

  const topology::Shard* shard = own_shard(view);
  users_.belong_to(fmt::format("{} {} of fleet {}", shard != nullptr ? "cluster" : "group",
                               shard != nullptr ? view.cluster->name : view.group->name, view.fleet.text),
                   fleet.role().is_primary() && (shard == nullptr || shard->slots.contains(Slot{0})));
  for (auto& [member, neighbour] : neighbours_) {
    neighbour.agrees &= users_.has_joined();
    schedule(member, neighbour);
  }
}

void UserExchange::schedule(const topology::Member& member, Neighbour& neighbour) {
  if (neighbour.agrees || neighbour.handshake || neighbour.timer.pending()) return;
  neighbour.timer.after(neighbour.pause, [this, member, &neighbour] {
    if (!neighbour.agrees) dial(member, neighbour);
  });
}

void UserExchange::dial(const topology::Member& member, Neighbour& neighbour) {
  const auto opened = [this, member, &neighbour](Result<control::Handshake::Opened, net::Disconnect> made) {
    if (!made || made->peer.member() != member) return hang_up(member);
    neighbour.link = std::move(made->connection);
    neighbour.link->start({.on_data =
                               [this, member, &neighbour] {
                                 if (take_note(*neighbour.link, member).has_value()) hang_up(member);
                               },
                           .on_close = [this, member](const net::Disconnect&) { hang_up(member); }});
    neighbour.link->write(resp::encode_request({users_.note()}));
  };
  neighbour.timer.after(kPatience, [this, member] { hang_up(member); });
  neighbour.handshake = control::Handshake::dial(server_.loop(), neighbour.address, kPurpose,
                                                 server_.get<Membership>().credentials(), opened);
}

void UserExchange::hang_up(topology::Member member) {
  Neighbour& neighbour = neighbours_.at(member);
  neighbour.timer.cancel();
  neighbour.link.reset();
  neighbour.handshake.reset();
  neighbour.pause = neighbour.agrees ? Millis(0) : std::clamp(2 * neighbour.pause, kShortestPause, kLongestPause);
  schedule(member, neighbour);
}

void UserExchange::answer(control::Handshake::Opened opened) {
  const auto caller = callers_.insert(callers_.end(), std::move(opened.connection));
  const auto on_data = [this, caller, peer = opened.peer.member()] {
    const std::optional<bool> taken = take_note(**caller, peer);
    if (!taken) return;
    *taken ? (*caller)->write(resp::encode_request({users_.note()})) : void(callers_.erase(caller));
  };
  (*caller)->set_keepalive(kKeepaliveSeconds);
  (*caller)->start(
      {.on_data = on_data, .on_close = [this, caller](const net::Disconnect&) { callers_.erase(caller); }});
}

std::optional<bool> UserExchange::take_note(net::Connection& link, const topology::Member& peer) {
  std::string_view rest = link.input().view();
  const Result<std::optional<resp::Value>> value = resp::take_value(rest);
  if (value && !*value && rest.size() <= kLongestNote) return std::nullopt;
  // A script that lets the loop turn must not have its user changed. The dialler tries again.
  const auto neighbour = neighbours_.find(peer);
  if (!value || !*value || (*value)->items.size() != 1 || neighbour == neighbours_.end() ||
      server_.dispatcher().busy()) {
    return false;
  }
  link.input().consume(link.input().size());
  const std::string& note = (*value)->items.front().text;
  users_.receive(note);
  neighbour->second.agrees = users_.has_joined() && note == users_.note();
  if (neighbour->second.agrees) neighbour->second.pause = {};
  schedule(peer, neighbour->second);
  return true;
}

}  // namespace redoubt::server
