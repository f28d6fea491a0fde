// How a sentinel's parts are joined. Operators' requests are in requests.cpp.
#include "sentinel/core/sentinel.h"

#include <fmt/format.h>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "sentinel/core/clusterd_feed.h"
#include "sentinel/core/node_locator.h"
#include "sentinel/core/seeder.h"
#include "sentinel/core/spares.h"
#include "sentinel/core/view_collector.h"
#include "sentinel/history/archiver.h"
#include "sentinel/history/roll_call.h"
#include "sentinel/store/etcd_store.h"
#include "sentinel/store/quorum_store.h"

namespace redoubt::sentinel {
namespace {

constexpr Seconds kLookForCopiesFor{10};
constexpr Seconds kTimeToFindSelf{2};
constexpr Seconds kTellRemovedNodeFor{300};

// The same for every founder, so "the same founding ids" is "the same fleet id".
FleetId fleet_of(const std::vector<Voter>& founders) {
  std::set<std::string> ids;
  for (const Voter& voter : founders) ids.insert(voter.id.text);
  std::string all;
  for (const std::string& id : ids) all += id + ' ';
  return {sha256_hex(all).substr(0, kIdDigits)};
}

std::unique_ptr<Store> make_store(Io& io, Peers& peers, const Options& options, const Saved& saved,
                                  Store::OnChange on_change) {
  if (options.etcd.empty()) return std::make_unique<QuorumStore>(io, peers, saved, std::move(on_change));
  return std::make_unique<EtcdStore>(io, peers, options, saved, std::move(on_change));
}

}  // namespace

std::string setting_key(std::string_view name, const SentinelId& only) {
  return fmt::format("sentinel/config/{}{}{}", only.text, only.empty() ? "" : "/", name);
}

Sentinel::Sentinel(Io& io, Options options, const Saved& saved)
    : io_(io),
      options_(std::move(options)),
      peers_(io, options_.id, options_.run,
             {.hello =
                  [this] {
                    return Hello{identity().fleet,
                                 store_->state().header.serial,
                                 store_->topology().version,
                                 store_->able(),
                                 kFormatVersion,
                                 io_.slowest_sync(),
                                 false,
                                 roll_call_->majority_for(),
                                 store_->keys_fault(),
                                 voter_locator_.own_address(),
                                 voter_locator_.site_of(options_.id)};
                  },
              .on_message = [this](const SentinelId& from, const PeerMessage& message) { on_message(from, message); },
              .on_change = [this] { on_peers_changed(); },
              .on_liveness = [this](const SentinelId& id, bool live) { on_liveness(id, live); },
              .on_suspects =
                  [this](const std::string& group) {
                    if (const auto found = groups_.find(group); found != groups_.end()) found->second.review_soon();
                    feed_->mark(group);
                  }}),
      store_(make_store(io, peers_, options_, saved, [this](const State& before) { on_change(before); })),
      services_{.io = io,
                .options = options_,
                .peers = peers_,
                .store = *store_,
                .views = views_,
                .on_news = std::bind_front(&Sentinel::on_news, this),
                .retire = std::bind_front(&Sentinel::retire, this),
                .propose = std::bind_front(&Sentinel::propose_for_node, this)},
      feed_(std::make_unique<ClusterdFeed>(*this)),
      node_locator_(std::make_unique<NodeLocator>(services_, groups_)),
      spares_(std::make_unique<Spares>(services_, *node_locator_, [this] { feed_->mark_spares(); })),
      seeder_(std::make_unique<Seeder>(*this)),
      archiver_(std::make_unique<Archiver>(io, *store_)),
      roll_call_(std::make_unique<RollCall>(io, peers_, *store_)),
      chores_(io, [this] { do_chores(); }),
      sharing_(io, [this] { peers_.share(suspects_); }) {
  store_->on_key = std::bind_front(&Sentinel::on_key_changed, this);
  apply_settings();
  list_voters();
  follow_groups({}, false);
  chores_.soon();
}

Sentinel::~Sentinel() = default;

control::Identity Sentinel::identity() const {
  return {control::Program::kSentinel, store_->newest().topology.fleet, options_.id.text, options_.run};
}

void Sentinel::accept(LinkId link, const control::Identity& peer, const std::string& remote_host) {
  if (peer.program == control::Program::kNode) return spares_->accept(link, peer, remote_host);
  peer.program == control::Program::kSentinel ? peers_.accept(link, peer, remote_host) : feed_->accept(link);
}

const GroupWatch* Sentinel::find(const std::string& group) const {
  const auto found = groups_.find(group);
  return found == groups_.end() ? nullptr : &found->second;
}

void Sentinel::on_message(const SentinelId& from, const PeerMessage& message) {
  const auto* hello = std::get_if<Hello>(&message);
  if (const Voter* voter = hello != nullptr ? store_->topology().find_voter(from) : nullptr) {
    store_->rollback_detector().hear(store_->topology(), "the sentinel at " + to_string(voter->address),
                                     {hello->fleet, hello->version});
  }
  store_->receive(from, message);
}

void Sentinel::on_change(const State& before) {
  const Topology& topology = store_->topology();
  follow_groups(before.topology, !before.blank());
  review_rollback_detector();
  if (topology.voters != before.topology.voters) {
    list_voters();
    for (const Voter& voter : topology.voters) {
      if (voter.id == options_.id || before.topology.find_voter(voter.id) != nullptr) continue;
      for (const auto& [name, watch] : groups_) watch.announcer().sentinel_event("+sentinel", voter);
    }
    if (topology.find_voter(options_.id) != nullptr) {
      io_.inform(
          fmt::format("This sentinel is one of {} voters of fleet {}", topology.voters.size(), topology.fleet.text));
    } else {
      io_.warn(
          fmt::format("This sentinel, {}, does not vote until it is admitted: see SENTINEL VOTER", options_.id.text));
    }
    on_peers_changed();
  }
  const EventId known = before.topology.history.empty() ? EventId{} : before.topology.history.back().id;
  for (const Event& event : events_after(topology, number(known))) {
    if (!before.blank()) event.severity == Severity::kInfo ? io_.inform(event.message) : io_.warn(event.message);
  }
  if (before.blank() || fault_) chores_.soon();
  feed_->on_change(before);
  if (on_state) on_state(before);
}

void Sentinel::on_key_changed(const control::Entry& entry) {
  if (entry.name.starts_with(setting_key(""))) apply_settings();
  feed_->on_key(entry);
  if (on_key) on_key(entry);
}

void Sentinel::follow_groups(const Topology& before, bool loud) {
  const Topology& topology = store_->topology();
  std::vector<std::string> removed;
  const auto forget_suspicions = [&](const std::string& name) {
    if (const Group* old = before.groups.find(name)) {
      for (const Node& node : old->nodes) suspects_.erase(node.id);
    }
  };
  const Table<Group> changed = topology.groups.changed_since(before.groups, removed);
  index_members(before, changed, removed);
  std::map<std::string, net::Address> replaced_primaries;
  for (const Group& group : changed) {
    // After a cut-over, or with versions skipped, this can be another group of the same name.
    const Group* old = before.groups.find(group.name);
    if (old != nullptr && (old->stock.has_value() != group.stock.has_value() || group.epoch < old->epoch)) {
      removed.push_back(group.name);
      replaced_primaries[group.name] = groups_.at(group.name).shown_address(old->primary_node());
    }
  }
  for (const Group& group : changed) forget_suspicions(group.name);
  for (const std::string& name : removed) {
    forget_suspicions(name);
    groups_.at(name).end();
    groups_.erase(name);
  }
  views_.prepare(before, changed);
  for (const Group& group : changed) {
    const Group* old = before.groups.find(group.name);
    if (const UnknownFields& unknown = group.settings.unknown;
        !unknown.json.empty() && (old == nullptr || old->settings.unknown != unknown)) {
      io_.warn(fmt::format("Group {} has settings of a newer release, which this sentinel keeps but does not obey: {}",
                           group.name, fmt::join(unknown.names(), ", ")));
    }
    GroupWatch& watch = groups_.try_emplace(group.name, services_).first->second;
    watch.follow(group, loud);
    if (const auto was = replaced_primaries.find(group.name); was != replaced_primaries.end())
      watch.succeed(was->second);
    for (const Node& node : group.nodes) note_suspicion(watch.watch_of(node.id));
  }
  views_.finish();
  // Their sources time the moves, and the voters set each quorum.
  for (const MoveIntent& move : topology.moves == before.moves ? std::vector<MoveIntent>() : topology.moves)
    groups_.at(move.source).review_soon();
  if (topology.voters != before.voters || topology.format != before.format) {
    for (auto& [name, watch] : groups_) watch.review_soon();
  }
  if (!changed.empty() || !removed.empty()) sharing_.soon();
}

void Sentinel::index_members(const Topology& before, const Table<Group>& changed,
                             const std::vector<std::string>& removed) {
  const auto is_same_node = [](const Node& a, const Node& b) { return a.id == b.id && a.address == b.address; };
  bool has_other_members = !removed.empty();
  for (const std::string& name : removed) services_.members.remove(*before.groups.find(name));
  for (const Group& group : changed) {
    const Group* old = before.groups.find(group.name);
    if (old != nullptr) services_.members.remove(*old);
    has_other_members |= old == nullptr || !std::ranges::equal(old->nodes, group.nodes, is_same_node);
  }
  for (const Group& group : changed) services_.members.add(group);
  if (has_other_members) spares_->on_members_changed();
}

void Sentinel::list_voters() {
  control::Observation list;
  for (const Voter& voter : store_->topology().voters) {
    list.sentinels.push_back({.id = voter.id, .address = voter.address, .version = store_->topology().version});
  }
  services_.voters = std::make_shared<const control::Message>(std::move(list));
}

void Sentinel::on_peers_changed() {
  store_->on_peers_changed();
  chores_.soon();
}

void Sentinel::on_liveness(const SentinelId& id, bool live) {
  const Voter* voter = store_->topology().find_voter(id);
  if (voter == nullptr) return feed_->mark({});
  const bool is_news = live ? down_.erase(id) > 0 : down_.insert(id).second;
  for (auto& [name, watch] : groups_) {
    watch.review_soon();
    if (is_news) watch.announcer().sentinel_event(live ? "-sdown" : "+sdown", *voter);
  }
  feed_->mark({});
}

void Sentinel::on_news(const std::string& group, const NodeWatch& watch, NodeWatch::News news) {
  feed_->mark(group);
  hear_node(watch);
  if (watch.reachable() && watch.status()->node != watch.node().id) {
    std::ignore = node_locator_->sight({watch.status()->node, watch.status()->run}, watch.node().address);
  }
  if (news != NodeWatch::News::kSuspicion) return;
  note_suspicion(watch);
  const std::string address = to_string(watch.node().address);
  const std::optional<Suspect>& suspicion = watch.suspicion();
  feed_->publish({.kind = suspicion ? EventKind("node_suspected") : EventKind("node_recovered"),
                  .severity = suspicion ? Severity::kWarning : Severity::kInfo,
                  .message = suspicion ? fmt::format("{} is suspected: {}.", address, suspicion->reason)
                                       : fmt::format("{} answers again.", address),
                  .group = group,
                  .node = watch.node().id});
}

void Sentinel::retire(std::unique_ptr<ManagedWatch> watch) {
  // With versions skipped, it may be in another group by now, and this view would compete with that group's.
  if (store_->topology().group_of(watch->node().id) != nullptr) return;
  watch->dismiss(std::make_shared<const control::Message>(control::ViewUpdate{view_for(store_->topology(), nullptr)}));
  retired_.push_back({std::move(watch), io_.now() + kTellRemovedNodeFor});
}

void Sentinel::note_suspicion(const NodeWatch& watch) {
  watch.suspicion() ? suspects_.put(*watch.suspicion()) : suspects_.erase(watch.node().id);
  sharing_.soon();
}

void Sentinel::do_chores() {
  chores_.on_next_beat(kChorePeriod);
  for (const std::function<void()>& task : std::exchange(deferred_, {})) task();
  retired_.remove_if([&](const Retired& entry) {
    return io_.now() >= entry.until || entry.watch->is_dismissed() || entry.watch->known_dead();
  });
  admit();
  voter_locator_.review();
  dial_peers();
  check_twin();
  check_store();
  if (store_->newest().blank() && !options_.site.announces) try_to_found();
  if (const std::optional<std::size_t> rank = store_->rank(); std::exchange(rank_, rank) != rank) {
    peers_.say_hello();
    views_.on_rank_changed();
    for (auto& [name, watch] : groups_) watch.review_soon();
  }
  if (const bool has = store_->ready() && store_->has_majority(); std::exchange(had_majority_, has) != has) {
    if (has) io_.inform("In touch with a majority");
    if (!has && !fault_) io_.warn("Out of touch with the majority: no failover can start here");
    feed_->mark({});
  }
  if (!had_majority_) return;
  raise_format();
  announce_self();
  seeder_->plant_configured();
}

void Sentinel::dial_peers() {
  std::set<net::Address> addresses = voter_locator_.addresses_to_try();
  const State& state = store_->newest();
  for (const std::vector<Voter>* voters : {&state.topology.voters, &state.header.former_voters}) {
    for (const Voter& voter : *voters) {
      if (voter.id != options_.id) addresses.insert(voter.address);
    }
  }
  const Voter* self = state.topology.find_voter(options_.id);
  const bool looks_for_copies = io_.since(started_) < kLookForCopiesFor;
  if (self == nullptr || looks_for_copies) addresses.insert(options_.peers.begin(), options_.peers.end());
  if (self != nullptr && looks_for_copies && self->address != options_.address) addresses.insert(self->address);
  for (Admission& admission : admissions_) addresses.insert(newcomer_in(admission.request.change)->address);
  peers_.keep_dialling(addresses);
}

void Sentinel::try_to_found() {
  Topology first;
  for (const net::Address& address : options_.peers) {
    const std::optional<SentinelId> id = peers_.answering_at(address);
    if (!id) return;
    if (first.find_voter(*id) == nullptr) first.voters.push_back({*id, address});
  }
  if (first.find_voter(options_.id) == nullptr) first.voters.push_back({options_.id, options_.address});
  first.fleet = fleet_of(first.voters);
  for (const Voter& voter : first.voters) {
    const Peers::Peer* peer = peers_.find(voter.id);
    if (peer != nullptr && !peer->hello->fleet.empty() && peer->hello->fleet != first.fleet) return;
    first.format = std::min(first.format, peers_.format_of(voter.id));
  }
  store_->found(std::move(first));
  if (!store_->newest().blank()) chores_.soon();
}

void Sentinel::raise_format() {
  if (store_->topology().is_upgraded() || raising_ || rank_ != 0U) return;
  RaiseFormat change;
  for (const Voter& voter : store_->topology().voters) {
    if (peers_.format_of(voter.id) < kFormatVersion) return;
    change.ready.push_back(voter.id);
  }
  raising_ = true;
  store_->submit(control::Propose{.change = std::move(change)}, Store::Route::kDirect,
                 [this](const control::Outcome&) { raising_ = false; });
}

// Of two sentinels with one id, only the one at the address that the fleet has for that id may go on.
void Sentinel::check_twin() {
  const std::optional<Peers::Twin>& twin = peers_.twin();
  if (!twin) return;
  const Voter* self = store_->newest().topology.find_voter(options_.id);
  if (self == nullptr || twin->address != self->address) {
    if (self != nullptr && (self->address == options_.address || peers_.answering_at(self->address) == options_.id))
      return;
    if (io_.since(twin->found) < kTimeToFindSelf) return;
  }
  io_.emit(
      Stop{fmt::format("the sentinel at {} has the same id, so this directory is a copy of another sentinel's: "
                       "start each sentinel on an empty directory of its own",
                       to_string(twin->address))});
}

void Sentinel::apply_settings() {
  const auto stored = [&](std::string_view name, const SentinelId& only) {
    return store_->entries().find(setting_key(name, only));
  };
  if (const auto* entry = stored("resolve-hostnames", {})) options_.resolve_hostnames = entry->value == "yes";
  if (const auto* entry = stored("announce-hostnames", {})) options_.announce_hostnames = entry->value == "yes";
  if (const auto* entry = stored("announce-ip", options_.id)) options_.announce_ip = entry->value;
  if (const auto* entry = stored("announce-port", options_.id)) {
    options_.announce_port = static_cast<std::uint16_t>(parse_integer(entry->value).value_or(0));
  }
}

void Sentinel::announce_self() {
  const Voter* self = store_->topology().find_voter(options_.id);
  if (self == nullptr || announcing_) return;
  const net::Address wanted{options_.announce_ip.empty() ? self->address.host : options_.announce_ip,
                            options_.announce_port == 0 ? self->address.port : options_.announce_port};
  if (wanted == self->client_address()) return;
  announcing_ = true;
  store_->submit(control::Propose{.change = AnnounceVoter{options_.id, wanted}}, Store::Route::kUsual,
                 [this](const control::Outcome&) { announcing_ = false; });
}

}  // namespace redoubt::sentinel
