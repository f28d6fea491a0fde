#include "sentinel/groups/announcer.h"

#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kLongestSwitchDelay{200};

// The events that Sentinel logs as warnings, and so passes to the notification script.
constexpr std::string_view kNotified[] = {
    "+sdown",
    "-sdown",
    "+odown",
    "-odown",
    "+monitor",
    "-monitor",
    "+set",
    "+reset-master",
    "+new-epoch",
    "+try-failover",
    "+elected-leader",
    "+selected-slave",
    "+promoted-slave",
    "+failover-end",
    "+failover-state-select-slave",
    "+switch-master",
    "+failover-state-reconf-slaves",
    "-failover-abort-no-good-slave",
};

std::string spaced(const net::Address& address) { return fmt::format("{} {}", address.host, address.port); }

}  // namespace

Announcer::Announcer(const GroupWatch& owner)
    : owner_(owner), io_(owner.services().io), switch_(io_, [this] { announce_switch(); }) {}

void Announcer::publish(std::string_view channel, std::string payload) const {
  const auto& scripts = owner_.services().options.scripts;
  const auto own = scripts.find(owner_.group().name);
  if (own != scripts.end() && !own->second.notification.empty() && std::ranges::count(kNotified, channel) > 0) {
    io_.emit(RunScript{{own->second.notification, std::string(channel), payload}});
  }
  io_.emit(Publish{std::string(channel), std::move(payload)});
}

std::string Announcer::primary_text() const {
  const Group& group = owner_.group();
  return group.name + " " + spaced(old_primary_.value_or(owner_.shown_address(group.primary_node())));
}

void Announcer::primary_event(std::string_view channel, std::string_view suffix) const {
  publish(channel, fmt::format("master {}{}", primary_text(), suffix));
}

void Announcer::node_event(std::string_view channel, const Node& node, std::string_view suffix) const {
  if (node.id == owner_.group().primary.node && !old_primary_) return primary_event(channel, suffix);
  const net::Address address = owner_.shown_address(node);
  publish(channel, fmt::format("slave {} {} @ {}{}", to_string(address), spaced(address), primary_text(), suffix));
}

void Announcer::sentinel_event(std::string_view channel, const Voter& voter) const {
  publish(channel, fmt::format("sentinel {} {} @ {}", voter.id.text, spaced(voter.client_address()), primary_text()));
}

bool Announcer::primary_serves() const {
  const NodeWatch& watch = owner_.primary();
  return watch.reachable() && watch.status()->node == watch.node().id &&
         watch.status()->role == control::NodeRole::kPrimary && watch.status()->epoch == owner_.group().epoch;
}

void Announcer::compare(const Group& before, const net::Address& primary_was_at) {
  const Group& group = owner_.group();
  if (before.nodes.empty()) {
    primary_event("+monitor", fmt::format(" quorum {}", owner_.services().store.topology().quorum_of(group)));
  } else {
    compare_settings(before.settings);
    if (group.switchover && !before.switchover) attempt(*group.find(group.switchover->target.node));
  }
  if (!before.nodes.empty() && group.epoch != before.epoch) {
    if (!old_primary_) old_primary_ = primary_was_at;
    if (attempted_ != before.epoch) publish("+new-epoch", std::to_string(number(group.epoch)));
    // A stock server may refuse its promotion, which is then never announced.
    if (!group.stock || primary_serves()) switch_.after(primary_serves() ? Millis(0) : kLongestSwitchDelay);
  } else if (!before.nodes.empty() && before.primary_node().client_address() != group.primary_node().client_address()) {
    // To a client, a primary that has moved is another primary.
    if (!old_primary_) old_primary_ = primary_was_at;
  }
  std::erase_if(reported_primary_, [&](const auto& entry) { return group.find(entry.first) == nullptr; });
  for (const Node& node : group.nodes) {
    const Node* known = before.find(node.id);
    const bool is_new_to_clients = known == nullptr || known->client_address() != node.client_address();
    if (is_new_to_clients && node.id != group.primary.node) node_event("+slave", node);
    if (known != nullptr && !known->run.empty() && known->run != node.run) node_event("+reboot", node);
    observe(owner_.watch_of(node.id));
  }
}

void Announcer::switch_from(const net::Address& old_primary) {
  const Group& group = owner_.group();
  if (old_primary == owner_.shown_address(group.primary_node())) return;
  old_primary_ = old_primary;
  if (!group.stock) switch_.after(kLongestSwitchDelay);
}

void Announcer::compare_settings(const GroupSettings& before) const {
  const auto check = [&](std::string_view name, std::int64_t was, std::int64_t is) {
    if (was != is) primary_event("+set", fmt::format(" {} {}", name, is));
  };
  const GroupSettings& settings = owner_.group().settings;
  check("down-after-milliseconds", before.down_after.count(), settings.down_after.count());
  check("failover-timeout", before.failover_timeout.count(), settings.failover_timeout.count());
  check("parallel-syncs", before.parallel_syncs, settings.parallel_syncs);
  check("quorum", before.quorum, settings.quorum);
}

void Announcer::observe(const NodeWatch& watch) {
  const Node& node = watch.node();
  if (watch.suspicion() ? down_.insert(node.id).second : down_.erase(node.id) > 0) {
    node_event(watch.suspicion() ? "+sdown" : "-sdown", node);
  }
  if (old_primary_ && primary_serves()) switch_.soon();
  if (!old_primary_) compare_role(watch);
  const bool following = watch.reachable() && watch.status()->link_up && watch.status()->epoch == owner_.group().epoch;
  if (following && !old_primary_ && reconfiguring_.erase(node.id) > 0) {
    node_event("+slave-reconf-inprog", node);
    node_event("+slave-reconf-done", node);
  }
}

void Announcer::compare_role(const NodeWatch& watch) {
  if (!watch.reachable() || watch.status()->role == control::NodeRole::kNone) return;
  const Node& node = watch.node();
  const bool reported = watch.status()->role == control::NodeRole::kPrimary;
  const bool expected = node.id == owner_.group().primary.node;
  if (std::exchange(reported_primary_.try_emplace(node.id, reported).first->second, reported) == reported) return;
  node_event(reported == expected ? "+role-change" : "-role-change", node,
             reported ? " new reported role is master" : " new reported role is slave");
}

void Announcer::attempt(const Node& candidate) {
  const Group& group = owner_.group();
  if (group.switchover && owner_.services().store.rank() != 0U) return;
  attempted_ = group.epoch;
  publish("+new-epoch", std::to_string(number(successor(group.epoch))));
  primary_event("+try-failover");
  primary_event("+elected-leader");
  primary_event("+failover-state-select-slave");
  node_event("+selected-slave", candidate);
  node_event("+failover-state-send-slaveof-noone", candidate);
  node_event("+failover-state-wait-promotion", candidate);
}

void Announcer::announce_switch() {
  if (!old_primary_) return;
  const Group& group = owner_.group();
  const bool led = attempted_ && successor(*attempted_) == group.epoch;
  const net::Address from = *old_primary_;
  const net::Address to = owner_.shown_address(group.primary_node());
  reconfiguring_.clear();
  if (led) {
    node_event("+promoted-slave", group.primary_node());
    primary_event("+failover-state-reconf-slaves");
  }
  for (const Node& node : group.nodes) {
    if (node.id == group.primary.node || down_.contains(node.id)) continue;
    reconfiguring_.insert(node.id);
    if (led) node_event("+slave-reconf-sent", node);
  }
  if (led) primary_event("+failover-end");
  old_primary_.reset();
  publish("+switch-master", fmt::format("{} {} {}", group.name, spaced(from), spaced(to)));
  compare_role(owner_.primary());
  for (const Node& node : group.nodes) {
    if (node.id == group.primary.node) continue;
    node_event("+slave", node);
    if (down_.contains(node.id)) node_event("+sdown", node);
    observe(owner_.watch_of(node.id));
  }
  const auto& scripts = owner_.services().options.scripts;
  if (const auto own = scripts.find(group.name); own != scripts.end() && !own->second.client_reconfig.empty()) {
    io_.emit(RunScript{{own->second.client_reconfig, group.name, led ? "leader" : "observer", "start", from.host,
                        std::to_string(from.port), to.host, std::to_string(to.port)}});
  }
}

}  // namespace redoubt::sentinel
