#include "sentinel/core/clusterd_feed.h"

#include "sentinel/core/sentinel.h"
#include "sentinel/core/spares.h"

namespace redoubt::sentinel {
namespace {

constexpr Seconds kRefreshPeriod{1};
constexpr std::size_t kGroupsInTurn = 200;
constexpr Millis kFlushDelay{10};  // Keeps this work out of a failover's way.
constexpr Micros kFlushDelayForASpare{500};

// Between two live nodes. clusterd times it by the reports that repeat it.
bool has_broken_link(const GroupWatch& watch) {
  const Group& group = watch.group();
  const auto is_live = [&](const control::Silence& silence) {
    return group.find(silence.node) != nullptr && watch.watch_of(silence.node).reachable();
  };
  return std::ranges::any_of(group.nodes, [&](const Node& node) {
    const std::optional<control::NodeStatus>& status = watch.watch_of(node.id).status();
    return status && std::ranges::any_of(status->misses, is_live);
  });
}

void add_nodes(std::vector<control::ObservedNode>& nodes, const GroupWatch& watch) {
  const Group& group = watch.group();
  for (const Node& node : group.nodes) {
    const NodeWatch& seen = watch.watch_of(node.id);
    const Member subject = node.id == group.primary.node ? group.primary : node.member();
    nodes.push_back({group.name, node.id, seen.reachable(), watch.suspicions_of(subject), seen.status()});
  }
}

}  // namespace

ClusterdFeed::Client::Client(ClusterdFeed& feed)
    : channel(feed.owner_.io(), [this, &feed](const Arrival& arrival) { feed.receive(*this, arrival); }) {}

ClusterdFeed::ClusterdFeed(Sentinel& owner)
    : owner_(owner),
      flush_(owner.io(), [this] { flush(); }),
      refresh_(owner.io(),
               [this] {
                 if (!watched()) return;
                 mark_in_turn();
                 flush();
                 refresh_.after(kRefreshPeriod);
               }),
      spares_flush_(owner.io(), [this] { flush_spares(); }) {}

void ClusterdFeed::accept(LinkId link) { clients_.emplace_back(std::make_shared<Client>(*this))->channel.adopt(link); }

void ClusterdFeed::receive(Client& client, const Arrival& arrival) {
  const auto place = std::ranges::find(clients_, &client, &std::shared_ptr<Client>::get);
  const auto answer = [link = std::weak_ptr(*place)](control::Message message) {
    if (const auto still = link.lock()) still->channel.send(std::move(message));
  };
  const auto outcome_of = [&](std::uint64_t id) {
    return [answer, id](control::Outcome outcome) {
      outcome.id = id;
      answer(std::move(outcome));
    };
  };
  Store& store = owner_.store();
  if (std::holds_alternative<net::Disconnect>(arrival)) {
    clients_.erase(place);
  } else if (message_in<control::Ping>(arrival) != nullptr) {
    answer(observe_sentinels());
  } else if (const auto* watch = message_in<control::Watch>(arrival)) {
    client.watching = true;
    client.format = watch->format;
    owner_.hear_watcher(*watch);
    for (const control::Entry& entry : store.entries()) {
      if (!is_page(entry.name)) answer(control::KeyChanged{entry});
    }
    if (store.ready()) send_changes({}, &client);
    control::Observation all = observe_sentinels();
    for (const auto& [name, group] : owner_.groups()) observe(group, all);
    all.spares = owner_.spares().observe();
    answer(std::move(all));
    refresh_.no_later_than(owner_.io().now() + kRefreshPeriod);
  } else if (const auto* propose = message_in<control::Propose>(arrival)) {
    owner_.propose(*propose, outcome_of(propose->id));
  } else if (const auto* write = message_in<control::WriteKey>(arrival)) {
    store.submit(*write, Store::Route::kUsual, outcome_of(write->id));
  } else if (const auto* read = message_in<control::ReadKeys>(arrival)) {
    store.read_keys(*read, answer);
  }
}

void ClusterdFeed::on_change(const State& before) {
  if (!watched()) return;
  send_changes(before, nullptr);
  if (before.topology.voters != owner_.store().topology().voters) mark({});
}

void ClusterdFeed::on_key(const control::Entry& entry) {
  if (!is_page(entry.name) && watched()) send(control::KeyChanged{entry});
}

void ClusterdFeed::send_changes(const State& before, Client* only) {
  const State& state = owner_.store().state();
  if (state.topology.version == before.topology.version) return;
  control::TopologyUpdate update{owner_.options().keyring->reveal(difference(before.topology, state.topology))};
  for (const std::shared_ptr<Client>& client : clients_) {
    if (only != nullptr ? client.get() != only : !client->watching) continue;
    update.patch.changed.format = std::min(state.topology.format, client->format);
    client->channel.send(update);
  }
}

void ClusterdFeed::send(control::Message message, Client* only) {
  const Send::Payload shared = std::make_shared<const control::Message>(std::move(message));
  for (const std::shared_ptr<Client>& client : clients_) {
    if (only != nullptr ? client.get() == only : client->watching) client->channel.send(shared);
  }
}

void ClusterdFeed::mark(const std::string& group) {
  if (!watched()) return;
  marked_.insert(group);
  flush_.no_later_than(owner_.io().now() + kFlushDelay);
}

// All are sent each time, so the more there are, the more changes share a message.
void ClusterdFeed::mark_spares() {
  if (watched())
    spares_flush_.no_later_than(owner_.io().now() + kFlushDelay +
                                static_cast<int>(spares_sent_) * kFlushDelayForASpare);
}

void ClusterdFeed::flush_spares() {
  control::Observation observation = observe_sentinels();
  observation.spares = owner_.spares().observe();
  spares_sent_ = observation.spares->size();
  send(std::move(observation));
}

void ClusterdFeed::publish(Event event) {
  event.at = owner_.io().wall();
  if (watched()) send(control::LiveEvent{std::move(event)});
}

void ClusterdFeed::mark_in_turn() {
  const std::map<std::string, GroupWatch>& groups = owner_.groups();
  marked_.merge(std::exchange(with_broken_links_, {}));
  for (const MoveIntent& move : owner_.store().topology().moves) marked_.insert(move.source);
  auto next = groups.upper_bound(last_in_turn_);
  for (std::size_t count = 0; count < std::min(groups.size(), kGroupsInTurn); ++count, ++next) {
    if (next == groups.end()) next = groups.begin();
    marked_.insert(last_in_turn_ = next->first);
  }
}

void ClusterdFeed::observe(const GroupWatch& watch, control::Observation& observation) {
  add_nodes(observation.nodes, watch);
  if (has_broken_link(watch)) with_broken_links_.insert(watch.group().name);
}

void ClusterdFeed::flush() {
  control::Observation observation = observe_sentinels();
  for (const std::string& name : std::exchange(marked_, {})) {
    if (const GroupWatch* watch = owner_.find(name)) observe(*watch, observation);
  }
  send(std::move(observation));
}

control::Observation ClusterdFeed::observe_sentinels() const {
  const Store& store = owner_.store();
  const Peers& peers = owner_.peers();
  control::Observation observation{.has_majority = store.ready() && store.has_majority(), .fault = store.fault()};
  for (const Voter& voter : store.topology().voters) {
    const Peers::Peer* peer = peers.find(voter.id);
    Hello said = peer != nullptr && peer->hello ? *peer->hello : Hello{};
    if (voter.id == peers.self())
      said = {.version = store.topology().version,
              .slowest_sync = owner_.io().slowest_sync(),
              .keys_fault = store.keys_fault()};
    observation.sentinels.push_back({voter.id, voter.address, peers.is_live(voter.id), said.version,
                                     peers.format_of(voter.id), said.slowest_sync, said.keys_fault, voter.site});
  }
  observation.standbys = owner_.voter_locator().standbys();
  return observation;
}

bool ClusterdFeed::watched() const {
  return std::ranges::any_of(clients_, [](const std::shared_ptr<Client>& client) { return client->watching; });
}

}  // namespace redoubt::sentinel
