#include "sentinel/core/spares.h"

#include "common/net/hosts.h"
#include "sentinel/core/node_locator.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kSweepPeriod{500};

}  // namespace

Spares::Caller::Caller(Spares& owner, Member proved, std::string host)
    : channel(owner.io_, [this, &owner](const Arrival& arrival) { owner.receive(*this, arrival); }),
      member(std::move(proved)),
      remote_host(std::move(host)),
      heard_at(owner.io_.now()) {}

Spares::Spares(GroupServices& services, NodeLocator& locator, std::function<void()> on_change)
    : services_(services), io_(services.io), locator_(locator), on_change_(std::move(on_change)) {}

void Spares::accept(LinkId link, const control::Identity& peer, std::string remote_host) {
  const auto place = callers_.emplace(callers_.end(), *this, peer.member(), std::move(remote_host));
  place->place = place;
  place->channel.adopt(link);
  sweeper_.no_later_than(io_.now() + kSweepPeriod);
}

void Spares::receive(Caller& caller, const Arrival& arrival) {
  if (std::holds_alternative<net::Disconnect>(arrival)) return close(caller);
  const auto* announce = message_in<control::Announce>(arrival);
  if (announce != nullptr) {
    control::Announce& said = caller.said.emplace(*announce);
    if (said.address.host == net::kCallingHost) said.address.host = caller.remote_host;
    const bool is_sound = Member{said.status.node, said.status.run} == caller.member &&
                          net::is_host(said.address.host) && said.address.port != 0;
    if (!is_sound) return close(caller);
  }
  if (!caller.said) return;
  caller.heard_at = io_.now();
  if (std::exchange(caller.voters_told, services_.voters) != services_.voters) {
    caller.channel.send(services_.voters);
  } else if (announce == nullptr) {
    caller.channel.send(control::Pong{});
  }
  hear(caller, announce != nullptr);
}

void Spares::hear(Caller& caller, bool is_news) {
  if (services_.members.group_of(caller.member.node) == nullptr) {
    dismiss_if_removed(caller);
    locator_.readmit(*caller.said);
    return list(caller, is_news);
  }
  if (const Verdict welcome = locator_.sight(caller.member, caller.said->address); !welcome) {
    caller.channel.send(control::Outcome{.refusal = welcome.error()});
  }
}

void Spares::list(Caller& caller, bool is_news) {
  if (spares_.size() >= kMostSpares && !spares_.contains(caller.member.node)) return;
  Spare& spare = spares_[caller.member.node];
  const bool is_same_run = spare.said.status.run == caller.member.run;
  if (!is_same_run && spare.links > 0) {
    // After a power cut the earlier run's link stays open for a while, but says no more.
    if (!is_news && io_.since(spare.heard_at) < Seconds(1) &&
        std::exchange(spare.copy, caller.member.run) != caller.member.run) {
      io_.warn(fmt::format("The spares at {} and {} have the same id, so one's directory is a copy of the other's",
                           to_string(spare.said.address), to_string(caller.said->address)));
    }
    return;
  }
  spare.heard_at = io_.now();
  if (!std::exchange(caller.is_listed, true)) {
    ++spare.links;
  } else if (!is_news) {
    return;
  }
  // A node on this sentinel's machine may call by loopback too, where no other machine would find it.
  const bool keeps_address = is_same_run && net::is_loopback(caller.said->address);
  spare.said = {keeps_address ? spare.said.address : caller.said->address, caller.said->status};
  on_change_();
}

void Spares::unlist(Caller& caller) {
  if (std::exchange(caller.is_listed, false) && --spares_.at(caller.member.node).links == 0) on_change_();
}

// Only if the topology knows its group. One that has gone back may lack a group whose nodes are all that is left of it.
void Spares::dismiss_if_removed(Caller& caller) {
  const control::NodeStatus& status = caller.said->status;
  const Topology& topology = services_.store.topology();
  const Group* group = topology.groups.find(status.group);
  if (group == nullptr || status.home != group_id(topology.fleet, *group)) return;
  if (status.view >= topology.version || status.epoch > group->epoch || !services_.store.has_majority()) return;
  caller.channel.send(control::ViewUpdate{view_for(topology, nullptr)});
}

void Spares::close(Caller& caller) {
  unlist(caller);
  if (caller.said) locator_.withdraw(caller.member, caller.said->address);
  callers_.erase(caller.place);
}

// A node that was placed is no spare, and one that was removed is one now.
void Spares::on_members_changed() {
  if (spares_.empty() && callers_.empty()) return;
  on_change_();
  sweeper_.soon();
}

void Spares::sweep() {
  const auto is_member = [&](const NodeId& node) { return services_.members.group_of(node) != nullptr; };
  for (auto next = callers_.begin(); next != callers_.end();) {
    Caller& caller = *next++;
    if (io_.since(std::max(caller.heard_at, io_.awake_since())) > kSilence) {
      close(caller);
    } else if (caller.is_listed && is_member(caller.member.node)) {
      unlist(caller);
    }
  }
  const std::size_t forgotten = std::erase_if(spares_, [&](const auto& entry) {
    const auto& [id, spare] = entry;
    return spare.links == 0 && (is_member(id) || io_.since(spare.heard_at) > kMemory || spares_.size() >= kMostSpares);
  });
  if (forgotten > 0) on_change_();
  if (!callers_.empty() || !spares_.empty()) sweeper_.on_next_beat(kSweepPeriod);
}

std::vector<control::ObservedSpare> Spares::observe() const {
  // Of those that have had one address, the one that is there now, or else was there last.
  std::map<net::Address, const Spare*> latest;
  for (const auto& [id, spare] : spares_) {
    if (services_.members.group_of(id) != nullptr || services_.members.is_taken(spare.said.address)) continue;
    const Spare*& known = latest[spare.said.address];
    if (known == nullptr || known->heard_at < spare.heard_at) known = &spare;
  }
  std::vector<control::ObservedSpare> observed;
  observed.reserve(latest.size());
  for (const auto& [address, spare] : latest) observed.push_back({address, spare->links > 0, spare->said.status});
  return observed;
}

}  // namespace redoubt::sentinel
