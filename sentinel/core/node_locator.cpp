#include "sentinel/core/node_locator.h"

#include "sentinel/core/move_patience.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kSightingReview{50};
constexpr Millis kLocatorStagger{200};
constexpr Seconds kSightingPause{1};
constexpr Seconds kSightingLife{10};

}  // namespace

NodeLocator::Sighting::Sighting(NodeLocator& owner, Member seen, net::Address at)
    : member(std::move(seen)),
      address(std::move(at)),
      channel(owner.io_, [this, &owner](const Arrival& arrival) { owner.receive(*this, arrival); }) {}

NodeLocator::NodeLocator(GroupServices& services, const std::map<std::string, GroupWatch>& groups)
    : services_(services), io_(services.io), groups_(groups) {}

const GroupWatch* NodeLocator::watch_of(const NodeId& node) const {
  const std::string* name = services_.members.group_of(node);
  if (name == nullptr) return nullptr;
  const GroupWatch& watch = groups_.at(*name);
  return watch.group().stock ? nullptr : &watch;
}

Verdict NodeLocator::sight(const Member& member, const net::Address& address) {
  if (!services_.store.topology().is_upgraded()) return {};
  Sighting& sighting = sightings_.try_emplace({member.node, member.run, address}, *this, member, address).first->second;
  sighting.wanted_at = io_.now();
  review_.no_later_than(io_.now() + kSightingReview / 10);
  return sighting.refusal ? Verdict(*sighting.refusal) : Verdict();
}

void NodeLocator::withdraw(const Member& member, const net::Address& address) {
  const auto found = sightings_.find({member.node, member.run, address});
  if (found != sightings_.end() && !found->second.refusal) sightings_.erase(found);
}

void NodeLocator::readmit(const control::Announce& spare) {
  const control::NodeStatus& status = spare.status;
  const Topology& topology = services_.store.topology();
  if (!status.holds_data || status.loading || services_.store.rank() != 0U) return;
  const auto home = std::ranges::find_if(groups_, [&](const auto& entry) {
    return entry.second.agreed_down() && status.home == group_id(topology.fleet, entry.second.group());
  });
  if (home == groups_.end()) return;
  const Group& group = home->second.group();
  if (group.record_of(status.node) == nullptr) return;
  for (const Node& node : group.nodes) {
    const NodeWatch& seen = home->second.watch_of(node.id);
    const bool is_empty =
        seen.reachable() && seen.in_recorded_run() && !seen.status()->loading && !seen.status()->holds_data;
    if (!is_empty || group.record_of(node.id) != nullptr || proposing_.contains(node.id)) continue;
    // The group's watch then finds the group's own directory at that address, and records it.
    return locate(group, node, spare.address);
  }
}

void NodeLocator::receive(Sighting& sighting, const Arrival& arrival) {
  if (const auto* opened = std::get_if<Opened>(&arrival)) {
    sighting.answers = opened->peer.program == control::Program::kNode && opened->peer.member() == sighting.member;
    if (!sighting.answers) sighting.channel.close();
    review_.no_later_than(io_.now() + kSightingReview / 10);
  } else if (std::holds_alternative<net::Disconnect>(arrival)) {
    sighting.answers = false;
  }
}

void NodeLocator::review() {
  for (auto next = sightings_.begin(); next != sightings_.end();) {
    next = follow(next->second) ? std::next(next) : sightings_.erase(next);
  }
  if (!sightings_.empty()) review_.after(kSightingReview);
}

bool NodeLocator::follow(Sighting& sighting) {
  const GroupWatch* group = watch_of(sighting.member.node);
  if (sighting.answers) sighting.wanted_at = io_.now();
  if (group == nullptr || io_.since(sighting.wanted_at) > kSightingLife) return false;
  NodeWatch& known = group->watch_of(sighting.member.node);
  const net::Address& recorded = known.node().address;
  if (recorded == sighting.address) return false;
  if (recorded != sighting.recorded) {
    // If it has just been moved to a rival's address, the watch needs a moment to find it there.
    const Seconds rest = sighting.recorded.port == 0 ? Seconds(0) : kSightingPause;
    sighting.not_before = io_.now() + rest + patience_before_move(recorded, sighting.address);
    sighting.recorded = recorded;
    known.probe();
  }
  const bool is_at_home = known.reachable() && known.status()->node == sighting.member.node;
  if (is_at_home && known.answered()) {
    if (known.status()->run == sighting.member.run) return false;  // One process, with two addresses.
    if (sighting.answers && !sighting.refusal) {
      sighting.refusal = conflict("{} runs on a copy of the directory of {} in group '{}': start it on an empty one",
                                  to_string(sighting.address), to_string(recorded), group->group().name);
      io_.warn(sighting.refusal->reason);
    }
  }
  if (!sighting.channel.in_use() && io_.now() >= sighting.dial_at) {
    sighting.dial_at = io_.now() + kSightingPause;
    sighting.channel.dial(Dial::Kind::kNode, sighting.address);
  }
  const std::optional<Suspect>& suspicion = known.suspicion();
  const bool is_missed =
      !is_at_home && suspicion &&
      group->suspicions_of(suspicion->member).size() >= services_.store.topology().quorum_of(group->group());
  if (is_missed && sighting.answers && !sighting.refusal && io_.now() >= sighting.not_before) {
    propose(sighting, *group);
  } else {
    sighting.due_since.reset();
  }
  return true;
}

void NodeLocator::propose(Sighting& sighting, const GroupWatch& watch) {
  const std::optional<std::size_t> rank = services_.store.rank();
  if (!sighting.due_since) sighting.due_since = io_.now();
  if (!rank || io_.since(*sighting.due_since) < static_cast<int>(*rank) * kLocatorStagger) return;
  const Node& node = *watch.group().find(sighting.member.node);
  if (proposing_.contains(node.id)) return;
  sighting.not_before = io_.now() + kSightingPause;
  locate(watch.group(), node, sighting.address);
}

void NodeLocator::locate(const Group& group, const Node& node, const net::Address& address) {
  proposing_.insert(node.id);
  services_.store.submit(control::Propose{.change = LocateNode{group.name, node.member(), address, node.site}},
                         Store::Route::kDirect,
                         [this, id = node.id](const control::Outcome&) { proposing_.erase(id); });
}

}  // namespace redoubt::sentinel
