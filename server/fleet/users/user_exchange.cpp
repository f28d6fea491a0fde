#include "server/fleet/users/user_exchange.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/resp/value.h"
#include "server/durability/replication/replica_feeds.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/users/shared_users.h"
#include "server/protocol/neighbours.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kPurpose = "users";
constexpr Seconds kPatience{10};
constexpr Millis kShortestPause{20};
constexpr Millis kLongestPause{1000};
constexpr Millis kTimeForAFailover{50};  // Before another group is called, which may not know of it yet.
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
  for (const topology::Group* other : neighbour_groups(view)) nodes.push_back(&other->primary_node());
  return nodes;
}

}  // namespace

UserExchange::UserExchange(Registry& registry, net::EventLoop& loop, Dispatcher& dispatcher, Effects& effects,
                           ReplicaFeeds& feeds, Membership& membership, SharedUsers& users)
    : loop_(loop), dispatcher_(dispatcher), effects_(effects), feeds_(feeds), membership_(membership), users_(users) {
  membership.on_view([this](const topology::NodeView& view) { follow(view); });
  membership.remapped.connect([this](const topology::NodeView& view) { follow(view); });
  membership.accept_links(std::string(kPurpose), [this](auto opened) { answer(std::move(opened)); });
  users_.note_changed.connect([this] {
    for (auto& [member, neighbour] : neighbours_) {
      neighbour.agrees = false;
      schedule(member, neighbour);
    }
  });
  registry.info.add("Replication", [this](InfoWriter& info) {
    if (!users_.refusal().empty()) info.field("join_refused", users_.refusal());
  });
  enabled = false;
  dispatcher.add_gate(GateOrder::kAccess, *this);
  users_.standing_changed.connect([this] {
    const bool was_enabled = std::exchange(enabled, users_.awaits_clusters_users() || !users_.refusal().empty());
    if (was_enabled) dispatcher_.reconsider();
  });
}

void UserExchange::start() {
  or_throw(users_.load_file());
  auto& permit = feeds_.permit;
  permit = [this, by_role = std::move(permit)](ReplicaFeed& feed, bool needs_copy) {
    return may_feed(*feed.request.member, needs_copy) && by_role(feed, needs_copy);
  };
}

Verdict UserExchange::admit(const Request& request) {
  if (!request.client.user || !(request.touches_data() || request.has(Flag::kPubSub))) return Verdict::admit();
  if (users_.refusal().empty()) return Verdict::postpone();
  // The operator must be able to change its users.
  return request.has(Flag::kAdmin) ? Verdict::admit() : Verdict::refuse(error("MASTERDOWN {}", users_.refusal()));
}

// The replicas that a promoted node inherits resume at once, so that a failover waits for nothing.
bool UserExchange::may_feed(const topology::Member& member, bool needs_copy) const {
  const auto found = neighbours_.find(member);
  return found != neighbours_.end() && (found->second.has_shown_users || (!needs_copy && !found->second.came_later));
}

// Puts the users in the replication stream, so that the replicas have them before any of the cluster's data.
void UserExchange::replicate_users() {
  if (!users_.replicates_changes() || membership_.is_switching_over()) return;
  const std::array<std::string_view, 2> ping{"PING", users_.note()};
  dispatcher_.run_chore([&] { effects_.add(0, ping); });
}

void UserExchange::follow(const topology::NodeView& view) {
  const bool was_primary = std::exchange(was_primary_, membership_.role().is_primary());
  if (!view.group || view.group->find(membership_.self().node) == nullptr) {
    neighbours_.clear();
    return users_.belong_to({});
  }
  std::map<topology::Member, Neighbour> kept;
  for (const topology::Node* node : neighbours_in(view, membership_.self().node)) {
    kept.insert(neighbours_.extract(node->member()));
    const auto [place, is_new] = kept.try_emplace(node->member(), loop_);
    place->second.address = node->address;
    if (!is_new) continue;
    place->second.came_later = was_primary;
    if (view.group->find(node->id) == nullptr && users_.has_joined()) place->second.pause = kTimeForAFailover;
  }
  neighbours_ = std::move(kept);

  const topology::Shard* shard = own_shard(view);
  users_.belong_to(
      {.scope = fmt::format("{} {} of fleet {}", shard != nullptr ? "cluster" : "group",
                            shard != nullptr ? view.cluster->name : view.group->lasting_name(), view.fleet.text),
       .group = topology::group_id(view.fleet, *view.group).text,
       .in_cluster = shard != nullptr,
       .in_founding_group = shard == nullptr || shard->slots.contains(Slot{0}),
       .is_primary = membership_.role().is_primary()});
  if (neighbours_.empty() && membership_.role().is_primary()) users_.caught_up();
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
  neighbour.handshake = control::Handshake::dial(loop_, neighbour.address, kPurpose, membership_.credentials(), opened);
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
  const auto neighbour = neighbours_.find(peer);
  if (!value || !*value || (*value)->items.size() != 1 || neighbour == neighbours_.end()) return false;
  link.input().consume(link.input().size());
  const std::string& note = (*value)->items.front().text;
  const std::string own_note = users_.note();
  const bool was_waiting = users_.awaits_clusters_users();
  users_.receive(note);
  users_.caught_up();
  if (was_waiting && users_.has_joined()) replicate_users();
  // After learning something it dials once more, so that the other sees that it has.
  const bool is_level = note == users_.note();
  neighbour->second.agrees = users_.has_joined() && is_level && note == own_note;
  if (is_level && !std::exchange(neighbour->second.has_shown_users, true)) feeds_.reconsider();
  if (neighbour->second.agrees) neighbour->second.pause = {};
  schedule(peer, neighbour->second);
  return true;
}

}  // namespace redoubt::server
