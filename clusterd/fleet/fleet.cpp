#include "clusterd/fleet/fleet.h"

#include <algorithm>

#include "clusterd/fleet/quorum_link.h"

namespace redoubt::clusterd {

namespace {

using topology::Refusal;
using topology::Severity;

bool same_health(const control::ObservedNode& a, const control::ObservedNode& b) {
  const auto standing = [](const control::NodeStatus& status) {
    return std::tie(status.run, status.role, status.epoch, status.link_up, status.has_copy, status.loading,
                    status.fault, status.set_aside, status.disk_failing, status.overfull, status.disk_hung,
                    status.keeps_out);
  };
  return a.reachable == b.reachable && a.suspicions.size() == b.suspicions.size() &&
         a.status.has_value() == b.status.has_value() && (!a.status || standing(*a.status) == standing(*b.status));
}

bool same_reach(const control::ObservedSentinel& a, const control::ObservedSentinel& b) {
  return a.id == b.id && a.reachable == b.reachable && a.keys_fault == b.keys_fault;
}

}  // namespace

void Observations::note_misses(const control::ObservedNode& node, UnixMillis now) {
  auto before = misses.extract(node.node);
  if (!node.reachable || !node.status) return;
  for (const control::Silence& silence : node.status->misses) {
    const bool goes_on = before && before.mapped().contains(silence.node);
    misses[node.node][silence.node] = {goes_on ? before.mapped().at(silence.node).first : now, now};
  }
}

Fleet::Fleet(net::EventLoop& loop, std::vector<net::Address> sentinels, control::Credentials credentials,
             TopologyRecord& record)
    : loop_(loop),
      link_(std::make_unique<QuorumLink>(
          loop, std::move(sentinels), std::move(credentials), record,
          QuorumLink::Handlers{.on_topology = [this](const topology::Topology& topology) { adopt(topology); },
                               .on_news = [this](control::Message news) { absorb(std::move(news)); },
                               .on_standing = [this] { note_standing(); },
                               .on_unreachable = [this](const net::Address& sentinel) { note_unreachable(sentinel); },
                               .on_foreign_sentinels = [this] { note_foreign_sentinels(); }})) {}

Fleet::~Fleet() = default;

bool Fleet::known() const { return link_->settled() && topology_.version != topology::Version{}; }
const std::optional<std::string>& Fleet::stale_reason() const { return link_->lost(); }
const control::Credentials& Fleet::credentials() const { return link_->credentials(); }

const control::ObservedNode* Fleet::observed(const topology::NodeId& node) const {
  const auto found = observations_.nodes.find(node);
  return found == observations_.nodes.end() ? nullptr : &found->second;
}

void Fleet::adopt(const topology::Topology& topology) {
  if (topology.version <= topology_.version) return;
  const topology::Topology before = std::exchange(topology_, topology);
  std::vector<std::string> concerned;
  for (const topology::Group& group : topology_.groups.changed_since(before.groups, concerned))
    concerned.push_back(group.name);
  for (const std::string& name : concerned) {
    const topology::Group* old = before.groups.find(name);
    if (old != nullptr && --observations_.primaries[old->primary_node().host()] == 0) {
      observations_.primaries.erase(old->primary_node().host());
    }
    if (const topology::Group* now = topology_.groups.find(name)) ++observations_.primaries[now->primary_node().host()];
    for (const topology::Node& node : old != nullptr ? old->nodes : std::vector<topology::Node>()) {
      const control::ObservedNode* seen = observed(node.id);
      const topology::Group* home = seen != nullptr ? topology_.groups.find(seen->group) : nullptr;
      if (home != nullptr && home->find(node.id) != nullptr) continue;
      observations_.nodes.erase(node.id);
      observations_.misses.erase(node.id);
    }
  }
  announce();
}

void Fleet::absorb(control::Message news) {
  if (auto* observation = std::get_if<control::Observation>(&news)) return observe(std::move(*observation));
  if (const auto* live = std::get_if<control::LiveEvent>(&news); live != nullptr && on_live_event_) {
    on_live_event_(live->event);
  }
  if (const auto* changed = std::get_if<control::KeyChanged>(&news)) {
    const auto [first, last] = key_listeners_.equal_range(changed->entry.name);
    for (auto at = first; at != last; ++at) at->second({number(changed->entry.version), changed->entry.value});
  }
}

void Fleet::observe(control::Observation observation) {
  bool changed = note_sentinels(std::move(observation.sentinels));
  changed = std::exchange(observations_.fault, observation.fault) != observation.fault || changed;
  changed = !std::ranges::equal(observations_.standbys, observation.standbys, same_reach) || changed;
  observations_.standbys = std::move(observation.standbys);
  if (observation.spares && *observation.spares != observations_.spares) {
    observations_.spares = std::move(*observation.spares);
    changed = true;
  }
  for (control::ObservedNode& node : observation.nodes) {
    const auto [known, is_new] = observations_.nodes.try_emplace(node.node);
    changed = changed || is_new || !same_health(known->second, node);
    observations_.note_misses(node, loop_.wall());
    known->second = std::move(node);
  }
  changed ? announce() : wake_waiters();
}

bool Fleet::note_sentinels(std::vector<control::ObservedSentinel> sentinels) {
  const std::vector<control::ObservedSentinel> before = std::exchange(observations_.sentinels, std::move(sentinels));
  for (const control::ObservedSentinel& now : observations_.sentinels) {
    const auto old = std::ranges::find(before, now.id, &control::ObservedSentinel::id);
    // Without a quorum the daemon goes from one sentinel to the next, and their views may differ at each turn.
    if (stale() || old == before.end() || old->reachable == now.reachable) continue;
    publish(now.reachable ? topology::EventKind("sentinel_up") : topology::EventKind("sentinel_down"),
            now.reachable ? Severity::kInfo : Severity::kWarning,
            fmt::format("Sentinel {} is {}.", net::to_string(now.address), now.reachable ? "back" : "down"));
  }
  return !std::ranges::equal(before, observations_.sentinels, same_reach);
}

// With a quorum, its word counts; without one, nobody else can say that a sentinel is down.
void Fleet::note_unreachable(const net::Address& sentinel) {
  const auto seen = std::ranges::find(observations_.sentinels, sentinel, &control::ObservedSentinel::address);
  if (stale() && seen != observations_.sentinels.end() && std::exchange(seen->reachable, false)) {
    if (std::ranges::none_of(observations_.sentinels, &control::ObservedSentinel::reachable))
      observations_.fault.reset();
    announce();
  }
}

void Fleet::note_foreign_sentinels() {
  std::vector<net::Address> foreign_sentinels;
  for (const topology::Voter& voter : topology_.voters) {
    if (std::ranges::count(link_->foreign_sentinels(), voter.address) > 0) foreign_sentinels.push_back(voter.address);
  }
  if (foreign_sentinels.size() < topology::majority_of(topology_.voters.size())) foreign_sentinels.clear();
  if (foreign_sentinels == observations_.foreign_sentinels) return;
  if (!foreign_sentinels.empty()) observations_ = {};  // Those who saw it are gone, and may never be heard again.
  observations_.foreign_sentinels = std::move(foreign_sentinels);
  announce();
}

void Fleet::note_standing() {
  if (stale()) {
    publish("quorum_lost", Severity::kCritical, fmt::format("The sentinels have no quorum: {}.", *stale_reason()));
  } else if (loss_published_) {
    publish("quorum_restored", Severity::kInfo, "The sentinels have a quorum again.");
  }
  loss_published_ = stale();
  announce();
}

void Fleet::publish(topology::EventKind kind, Severity severity, std::string message) const {
  if (!on_live_event_) return;
  on_live_event_({.at = loop_.wall(), .kind = kind, .severity = severity, .message = std::move(message)});
}

void Fleet::announce() {
  for (const auto& listener : listeners_) listener();
  wake_waiters();
}

void Fleet::await(std::function<bool()> condition, Millis timeout, std::function<void(bool)> done) {
  if (condition()) return done(true);
  const auto waiter = waiters_.insert(waiters_.end(), {std::move(condition), std::move(done), net::Timer(loop_)});
  waiter->deadline.after(timeout, [this, waiter] {
    const std::function<void(bool)> give_up = std::move(waiter->done);
    waiters_.erase(waiter);
    give_up(false);
  });
}

void Fleet::wake_waiters() {
  std::vector<std::function<void(bool)>> woken;
  waiters_.remove_if([&](Waiter& waiter) {
    if (!waiter.condition()) return false;
    woken.push_back(std::move(waiter.done));
    return true;
  });
  for (const auto& done : woken) done(true);
}

void Fleet::propose(control::Propose proposal, std::function<void(topology::Verdict)> done) {
  link_->ask(std::move(proposal), [done = std::move(done)](Result<control::Message> answer) {
    if (!answer) return done(Refusal{Refusal::Kind::kUnavailable, answer.error().message});
    const auto* outcome = std::get_if<control::Outcome>(&*answer);
    if (outcome == nullptr) return done(Refusal{Refusal::Kind::kUnavailable, "the sentinel's answer made no sense"});
    done(outcome->refusal ? topology::Verdict(*outcome->refusal) : topology::Verdict());
  });
}

void Fleet::read(const std::string& key, std::function<void(Result<Record>)> done) {
  link_->ask(control::ReadKeys{.prefix = key}, [key, done = std::move(done)](Result<control::Message> answer) {
    if (!answer) return done(answer.error());
    auto* keys = std::get_if<control::Keys>(&*answer);
    if (keys == nullptr) return done(error("the sentinel's answer made no sense"));
    if (keys->refusal) return done(Error{keys->refusal->reason});
    const auto entry = std::ranges::find(keys->entries, key, &control::Entry::name);
    done(entry == keys->entries.end() ? Record{} : Record{number(entry->version), std::move(entry->value)});
  });
}

void Fleet::swap(const std::string& key, std::uint64_t expected_version, std::string value,
                 std::function<void(Result<bool>)> done) {
  control::WriteKey write{.name = key, .value = std::move(value), .if_version = topology::Version{expected_version}};
  link_->ask(std::move(write), [done = std::move(done)](Result<control::Message> answer) {
    if (!answer) return done(answer.error());
    const auto* outcome = std::get_if<control::Outcome>(&*answer);
    if (outcome == nullptr) return done(error("the sentinel's answer made no sense"));
    if (outcome->refusal && outcome->refusal->kind != Refusal::Kind::kStale)
      return done(Error{outcome->refusal->reason});
    done(!outcome->refusal);
  });
}

void Fleet::watch(const std::string& key, std::function<void(const Record&)> listener) {
  key_listeners_.emplace(key, std::move(listener));
}

}  // namespace redoubt::clusterd
