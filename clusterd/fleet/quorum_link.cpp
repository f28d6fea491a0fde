#include "clusterd/fleet/quorum_link.h"

#include <algorithm>

#include "common/base/log.h"

namespace redoubt::clusterd {

namespace {

constexpr Millis kTick{100};
constexpr Millis kSilence{3000};  // A watched sentinel speaks every second.
constexpr Millis kPatienceWithMinority{500};
constexpr Millis kPatienceWithScout{500};
constexpr Millis kGrace{1500};
constexpr Millis kRedialPause{100};
constexpr Millis kAnswerTime{15'000};

}  // namespace

QuorumLink::QuorumLink(net::EventLoop& loop, std::vector<net::Address> sentinels, control::Credentials credentials,
                       TopologyRecord& record, Handlers handlers)
    : loop_(loop),
      sentinels_(std::move(sentinels)),
      credentials_(std::move(credentials)),
      fleetless_(credentials_),
      handlers_(std::move(handlers)),
      record_(record),
      redial_(loop),
      grace_(loop),
      ticker_(loop) {
  ticker_.every(kTick, [this] { tick(); });
  dial();
}

void QuorumLink::dial() {
  peer_ = sentinels_[dials_++ % sentinels_.size()];
  peer_topology_ = {};
  fault_.clear();
  heard_at_ = useful_at_ = loop_.now();
  link_ = control::Link::dial(loop_, peer_, fleetless_,
                              {.on_open = [this] { greet(); },
                               .on_message = [this](control::Message message) { receive(std::move(message)); },
                               .on_close = [this](const net::Disconnect& why) { lose(why.message); }});
}

void QuorumLink::greet() {
  if (link_->peer().program != control::Program::kSentinel) return drop("it is not a sentinel");
  if (admit(link_->peer().fleet)) link_->send(record_.watch());
}

// Drops a sentinel of another fleet. One that has no fleet yet is judged again by its first topology.
bool QuorumLink::admit(const topology::FleetId& fleet) {
  const topology::FleetId& own = credentials_.self.fleet;
  const bool is_stranger = !own.empty() && !fleet.empty() && fleet != own;
  note_stranger(is_stranger);
  if (!is_stranger) return true;
  handlers_.on_unreachable(peer_);
  drop("it belongs to another fleet");
  return false;
}

void QuorumLink::note_stranger(bool is_stranger) {
  if (is_stranger == (std::ranges::find(foreign_sentinels_, peer_) != foreign_sentinels_.end())) return;
  if (is_stranger) {
    log::warn("The sentinel at {} belongs to another fleet, and is not followed", net::to_string(peer_));
    foreign_sentinels_.push_back(peer_);
  } else {
    std::erase(foreign_sentinels_, peer_);
  }
  handlers_.on_foreign_sentinels();
}

void QuorumLink::receive(control::Message message) {
  heard_at_ = loop_.now();
  pinged_ = false;
  if (follows_voter()) scout_.reset();
  if (const auto* update = std::get_if<control::TopologyUpdate>(&message)) return learn(*update);
  if (const auto* outcome = std::get_if<control::Outcome>(&message)) return answer(outcome->id, message);
  if (const auto* keys = std::get_if<control::Keys>(&message)) return answer(keys->id, message);
  const auto* observation = std::get_if<control::Observation>(&message);
  const bool has_majority = observation != nullptr ? observation->has_majority : has_majority_;
  if (observation != nullptr) fault_ = observation->fault ? observation->fault->reason : "";
  handlers_.on_news(std::move(message));
  note_majority(has_majority);
}

void QuorumLink::learn(const control::TopologyUpdate& update) {
  Result<topology::Topology> patched = topology::patched(peer_topology_, update.patch);
  if (!patched) return drop(patched.error().message);
  if (!admit(patched->fleet)) return;
  peer_topology_ = patched.take();
  credentials_.self.fleet = peer_topology_.fleet;
  for (const topology::Voter& voter : peer_topology_.voters) {
    if (std::ranges::find(sentinels_, voter.address) == sentinels_.end()) sentinels_.push_back(voter.address);
  }
  peer_is_behind_ = !record_.note(peer_topology_);
  if (!peer_is_behind_) handlers_.on_topology(peer_topology_);
  note_majority(has_majority_);
}

void QuorumLink::note_majority(bool has_majority) {
  has_majority_ = has_majority;
  if (!has_majority || peer_topology_.version == topology::Version{}) {
    return note_trouble(fault_.empty() ? fmt::format("the sentinel at {} has no majority", net::to_string(peer_))
                                       : fault_);
  }
  if (peer_is_behind_) {
    return note_trouble(fmt::format("the sentinel at {} has version {} of the topology, and this daemon has seen {}",
                                    net::to_string(peer_), number(peer_topology_.version), number(record_.version())));
  }
  useful_at_ = loop_.now();
  if (std::exchange(ready_, true)) return;
  settled_ = true;
  fruitless_dials_ = 0;
  grace_.cancel();
  if (!std::exchange(foreign_sentinels_, {}).empty()) handlers_.on_foreign_sentinels();
  log::info("Following the sentinel at {}", net::to_string(peer_));
  send_waiting();
  if (std::exchange(lost_, std::nullopt)) handlers_.on_standing();
}

void QuorumLink::note_trouble(std::string trouble) {
  ready_ = false;
  trouble_ = std::move(trouble);
  if (grace_.pending()) return;
  grace_.after(kGrace, [this] {
    const bool is_news = !lost_ || !settled_;
    lost_ = trouble_;
    settled_ = true;
    if (is_news) log::warn("No quorum: {}", trouble_);
    fail_where([](const Pending& pending) { return !pending.sent_at; }, error("there is no quorum: {}", trouble_));
    if (is_news) handlers_.on_standing();
  });
}

void QuorumLink::drop(const std::string& why) {
  link_.reset();
  scout_.reset();
  pinged_ = false;
  has_majority_ = false;
  note_trouble(fmt::format("the sentinel at {}: {}", net::to_string(peer_), why));
  redial_.after(++fruitless_dials_ % sentinels_.size() == 0 ? kRedialPause : Millis(0), [this] { dial(); });
  for (auto& [id, pending] : pending_) {
    if (std::holds_alternative<control::ReadKeys>(pending.request)) pending.sent_at.reset();
  }
  fail_where([](const Pending& pending) { return pending.sent_at.has_value(); },
             error("the link to the sentinel broke, and the change may or may not have been made"));
}

void QuorumLink::lose(const std::string& why) {
  note_stranger(false);
  handlers_.on_unreachable(peer_);
  drop(why);
}

void QuorumLink::tick() {
  const Instant now = loop_.now();
  fail_where([&](const Pending& pending) { return pending.sent_at && now - *pending.sent_at > kAnswerTime; },
             error("the sentinel did not answer, and the change may or may not have been made"));
  if (!link_) return;
  if (now - heard_at_ > kSilence) return lose("it does not answer");
  if (ready_) {
    const bool is_silent = std::exchange(pinged_, true);
    if (!is_silent) link_->send(control::Ping{});
    if (is_silent || !follows_voter()) send_scout();
  }
  if (!ready_ && heard_at_ > useful_at_ && now - useful_at_ > kPatienceWithMinority)
    drop(fault_.empty() ? "it has no majority" : fault_);
}

bool QuorumLink::follows_voter() const { return peer_topology_.find_voter({link_->peer().id}) != nullptr; }

bool QuorumLink::is_voter(const net::Address& address) const {
  return std::ranges::count(peer_topology_.voters, address, &topology::Voter::address) > 0;
}

void QuorumLink::send_scout() {
  if (scout_ && loop_.now() - scout_->heard_at() < kPatienceWithScout) return scout_->ask();
  for (std::size_t skipped = 0; skipped < sentinels_.size(); ++skipped, ++scouts_) {
    const net::Address& next = sentinels_[scouts_ % sentinels_.size()];
    if (next != peer_ && is_voter(next)) break;
  }
  scout_ = std::make_unique<Scout>(loop_, sentinels_[scouts_++ % sentinels_.size()], credentials_,
                                   std::bind_front(&QuorumLink::hear_scout, this));
}

void QuorumLink::hear_scout(const control::Observation& report) {
  // To leave a sentinel that is only slow would leave the outcome of those requests unknown.
  const bool awaits_answers =
      std::ranges::any_of(pending_, [](const auto& entry) { return entry.second.sent_at.has_value(); });
  const bool is_left_behind = std::ranges::any_of(report.sentinels, [&](const control::ObservedSentinel& sentinel) {
    if (sentinel.id.text == link_->peer().id) return !sentinel.reachable;
    return sentinel.version > peer_topology_.version && !awaits_answers;
  });
  const bool has_no_vote = !follows_voter() && is_voter(scout_->address()) && !awaits_answers;
  if (!is_left_behind && !has_no_vote) return;
  dials_ = static_cast<std::size_t>(std::ranges::find(sentinels_, scout_->address()) - sentinels_.begin());
  drop(has_no_vote ? "it has no vote" : "it does not answer");
}

void QuorumLink::ask(Request request, OnAnswer done) {
  if (lost_) return loop_.post([done = std::move(done), why = error("there is no quorum: {}", *lost_)] { done(why); });
  std::visit([this](auto& message) { message.id = ++last_id_; }, request);
  pending_.emplace(last_id_, Pending{std::move(request), std::move(done)});
  if (ready_) send_waiting();
}

void QuorumLink::send_waiting() {
  for (auto& [id, pending] : pending_) {
    if (pending.sent_at) continue;
    pending.sent_at = loop_.now();
    std::visit([this](const auto& message) { link_->send(message); }, pending.request);
  }
}

void QuorumLink::answer(std::uint64_t id, Result<control::Message> outcome) {
  if (const auto found = pending_.extract(id)) found.mapped().done(std::move(outcome));
}

void QuorumLink::fail_where(const std::function<bool(const Pending&)>& chosen, const Error& why) {
  std::vector<std::uint64_t> ids;
  for (const auto& [id, pending] : pending_) {
    if (chosen(pending)) ids.push_back(id);
  }
  for (const std::uint64_t id : ids) answer(id, why);
}

}  // namespace redoubt::clusterd
