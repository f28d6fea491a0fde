#include "sentinel/store/quorum_store.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kChorePeriod{100};
constexpr Millis kSettleAfter{500};
constexpr Millis kCatchUpPause{500};
constexpr Seconds kPatienceForRewrite{4};

bool changes_voters(const Request& request) {
  const auto* proposal = std::get_if<control::Propose>(&request);
  return proposal != nullptr &&
         (std::holds_alternative<AddVoter>(proposal->change) || std::holds_alternative<RemoveVoter>(proposal->change) ||
          std::holds_alternative<ReplaceVoter>(proposal->change));
}

}  // namespace

QuorumStore::QuorumStore(Io& io, Peers& peers, const Saved& saved, OnChange on_change)
    : Store(io, peers, saved.chosen, std::move(on_change)),
      acceptor_(io, saved, recent_),
      proposer_(io, *this, recent_, kPatience,
                {.broadcast =
                     [this](PeerMessage message) {
                       peers_.broadcast(message);
                       send(peers_.self(), std::move(message));
                     },
                 .send = [this](const SentinelId& to, PeerMessage message) { send(to, std::move(message)); },
                 .on_chosen = [this](const State& state) { on_chosen(state); }}),
      keys_(io, peers, *this, saved.keys,
            [this](const Table<control::Entry>& changed, const std::vector<std::string>& removed) {
              if (has_key_registers()) show_keys(changed, removed);
            }),
      chores_(io, [this] { do_chores(); }),
      loopback_(io,
                [this] {
                  for (const PeerMessage& message : std::exchange(to_self_, {})) receive(peers_.self(), message);
                }),
      last_forward_(io.random()() >> 1) {
  proposer_.note(saved.promised);
  show_only(has_key_registers() ? keys_.registers().entries() : state().entries);
  chores_.soon();
}

void QuorumStore::on_learnt(const State& before) {
  recent_.note(state());
  keys_.follow(before);
  if (!has_key_registers()) return show_only(state().entries);
  if (!before.header.keys) show_only(keys_.registers().entries());
  if (!held_answers_.empty()) chores_.soon();
}

void QuorumStore::on_peers_changed() {
  keys_.on_peers_changed();
  chores_.soon();
}

std::string QuorumStore::keys_fault() const {
  return keys_are_stranded() ? "a change of sentinels is unfinished, and too few of the former ones answer"
                             : keys_.registers().disk_failure();
}

bool QuorumStore::keys_are_stranded() const {
  if (!has_key_registers() || state().header.keys->former_voters.empty()) return false;
  return !most_of(state().header.keys->former_voters, [&](const SentinelId& id) { return peers_.is_live(id); });
}

const State& QuorumStore::newest() const {
  const State& value = acceptor_.value();
  return !ready() || value.header.serial > state().header.serial ? value : state();
}

void QuorumStore::send(const SentinelId& to, PeerMessage message) {
  if (to != peers_.self()) return peers_.send(to, std::move(message));
  to_self_.push_back(std::move(message));
  loopback_.soon();
}

void QuorumStore::submit(Request request, Route route, Done done) {
  if (auto* write = std::get_if<control::WriteKey>(&request))
    return write_key(std::move(*write), route, std::move(done));
  if (!changes_voters(request)) return route_request(std::move(request), route, std::move(done));
  route_request(std::move(request), route, [this, done = std::move(done)](const control::Outcome& outcome) {
    if (outcome.refusal) return done(outcome);
    held_answers_.push_back({done, outcome, io_.now() + kPatienceForRewrite});
    release_answers();
  });
}

void QuorumStore::release_answers() {
  const bool finished = !state().header.needs_former_voters();
  for (HeldAnswer& held : std::exchange(held_answers_, {})) {
    if (finished) {
      held.done(held.outcome);
    } else if (io_.now() >= held.deadline) {
      held.done({.refusal = unavailable("the sentinels have changed, and are still rewriting the stored keys: keep "
                                        "the former ones running until the log says that this is finished")});
    } else {
      held_answers_.push_back(std::move(held));
    }
  }
}

void QuorumStore::write_key(control::WriteKey request, Route route, Done done) {
  if (has_key_registers()) return keys_.write(std::move(request), std::move(done));
  route_request(request, route, [this, request, done = std::move(done)](const control::Outcome& outcome) {
    outcome.refusal == keys_have_moved() && has_key_registers() ? keys_.write(request, done) : done(outcome);
  });
}

void QuorumStore::refresh_keys(const std::string& prefix, std::function<void(const Verdict&)> done) {
  if (has_key_registers()) return keys_.refresh(prefix, std::move(done));
  route_request(Barrier{}, Route::kUsual, [this, prefix, done = std::move(done)](const control::Outcome& outcome) {
    if (outcome.refusal) return done(*outcome.refusal);
    has_key_registers() ? keys_.refresh(prefix, done) : done({});
  });
}

void QuorumStore::route_request(Request request, Route route, Done done) {
  const std::optional<SentinelId> first = leader();
  const auto* proposal = std::get_if<control::Propose>(&request);
  // A leader of an older format may skip the fields of a change that it does not know, and make the rest.
  const bool may_drop_fields = proposal != nullptr && first && peers_.format_of(*first) < kFormatVersion;
  if (route == Route::kUsual && first && first != peers_.self() && !may_drop_fields) {
    Sent& sent = forwarded_[++last_forward_] = {*first, std::move(done), io_.now() + kPatience};
    if (proposal != nullptr) sent.proposal = *proposal;
    return send(*first, Forward{last_forward_, std::move(request)});
  }
  if (!could_win()) {
    // Addressed to nobody, so the chores refuse it.
    forwarded_[++last_forward_] = {{}, std::move(done), io_.now()};
    return chores_.soon();
  }
  proposer_.submit(std::move(request), std::move(done));
}

bool QuorumStore::could_win() const {
  return most_of(newest().topology.voters,
                 [&](const SentinelId& id) { return id == peers_.self() || peers_.find(id) != nullptr; });
}

void QuorumStore::found(Topology first) {
  REDOUBT_CHECK(!first.fleet.empty() && first.find_voter(peers_.self()) != nullptr);
  if (!newest().blank()) return;
  acceptor_.install({.topology = std::move(first)}, {});
  chores_.soon();
}

void QuorumStore::force(const Edit& edit, Done done) {
  State value = newest();
  Result<Topology, Refusal> edited = edit(value.topology);
  if (!edited) return done({.refusal = edited.error()});
  proposer_.abandon("the sentinels are being recovered by force");
  value.topology = edited.take();
  const KeyRegisters& registers = keys_.registers();
  value.header.last_entry =
      Version{number(std::max(value.header.last_entry, registers.highest_version())) + kRecoveryLeap};
  const std::uint64_t generation =
      std::max({acceptor_.promised().generation, value.header.serial.generation, registers.era() / kRecoveryLeap});
  const Ballot ballot{generation + 1, 0, proposer_.id()};
  value.header.serial = {ballot.generation, value.header.serial.count + 1};
  value.header.lineage = {ballot};
  value.header.former_voters.clear();
  if (value.header.keys) {
    begin_era(value.header, true);
    value.header.keys->former_voters.clear();
    // A sentinel that is left alone has the only copies, however outdated they are.
    if (value.topology.voters.size() == 1) value.header.keys->kept_since = 0;
  }
  acceptor_.install(std::move(value), ballot);
  proposer_.submit(Barrier{}, std::move(done));
}

void QuorumStore::receive(const SentinelId& from, const PeerMessage& message) {
  if (std::holds_alternative<KeyParcel>(message) || std::holds_alternative<KeyReceipt>(message)) {
    return keys_.receive(from, message);
  }
  const auto reply = [this, from](PeerMessage answer) { send(from, std::move(answer)); };
  if (const auto* hello = std::get_if<Hello>(&message)) {
    hear_of(from, hello->serial);
  } else if (const auto* prepare = std::get_if<Prepare>(&message)) {
    acceptor_.prepare(*prepare, reply);
  } else if (const auto* accept = std::get_if<Accept>(&message)) {
    acceptor_.accept(*accept, reply);
  } else if (const auto* chosen = std::get_if<Chosen>(&message)) {
    if (const State* accepted = recent_.find(chosen->origin)) learn(*accepted);
    hear_of(from, chosen->serial);
  } else if (const auto* catch_up = std::get_if<CatchUp>(&message)) {
    reply(Snapshot{recent_.delta_for(catch_up->held, state())});
  } else if (const auto* snapshot = std::get_if<Snapshot>(&message)) {
    asked_to_catch_up_.reset();
    if (Result<State> learnt = recent_.rebuild(snapshot->chosen)) learn(learnt.take());
  } else if (const auto* forward = std::get_if<Forward>(&message)) {
    serve(from, *forward);
  } else if (const auto* answer = std::get_if<Forwarded>(&message)) {
    take_answer(*answer);
    hear_of(from, answer->serial);
  } else {
    proposer_.receive(from, message);
  }
  proposer_.note(acceptor_.promised());
  answer_forwarded();
}

void QuorumStore::on_chosen(const State& chosen) {
  if (chosen.header.serial > state().header.serial) peers_.broadcast(Chosen{chosen.origin(), chosen.header.serial});
  learn(chosen);
}

void QuorumStore::hear_of(const SentinelId& from, const Serial& serial) {
  if (serial <= state().header.serial) return;
  if (asked_to_catch_up_ && io_.since(*asked_to_catch_up_) < kCatchUpPause) return;
  asked_to_catch_up_ = io_.now();
  send(from, CatchUp{recent_.origins()});
}

void QuorumStore::serve(const SentinelId& from, const Forward& forward) {
  if (!served_.try_emplace({from, forward.id}, io_.now()).second) return;
  if (const auto* proposal = std::get_if<control::Propose>(&forward.request)) {
    if (const Verdict understood = check_understood(*proposal); !understood) {
      return send(from, Forwarded{.outcome = {forward.id, understood.error()}, .declined = true});
    }
  }
  route_request(forward.request, Route::kDirect, [this, from, id = forward.id](control::Outcome outcome) {
    outcome.id = id;
    send(from, Forwarded{std::move(outcome), state().header.serial});
  });
}

void QuorumStore::take_answer(const Forwarded& answer) {
  const auto sent = forwarded_.find(answer.outcome.id);
  if (sent == forwarded_.end()) return;
  if (answer.declined && sent->second.proposal) {
    Sent returned = std::move(forwarded_.extract(sent).mapped());
    return route_request(std::move(*returned.proposal), Route::kDirect, std::move(returned.done));
  }
  sent->second.answer = answer;
}

void QuorumStore::answer_forwarded() {
  for (auto next = forwarded_.begin(); next != forwarded_.end();) {
    const auto sent = next++;
    const std::optional<Forwarded>& answer = sent->second.answer;
    if (!answer || answer->serial > state().header.serial) continue;
    const Sent ended = std::move(forwarded_.extract(sent).mapped());
    ended.done(ended.answer->outcome);
  }
}

void QuorumStore::do_chores() {
  chores_.on_next_beat(kChorePeriod);
  std::erase_if(served_, [&](const auto& entry) { return io_.since(entry.second) > 2 * kPatience; });
  std::vector<Pending> lost;
  std::erase_if(forwarded_, [&](const auto& entry) {
    const Sent& sent = entry.second;
    if (io_.now() < sent.deadline && (sent.answer || peers_.find(sent.to) != nullptr)) return false;
    lost.push_back({{}, sent.done});
    return true;
  });
  fail(std::move(lost),
       could_win() ? "the sentinel that was making the change did not answer" : no_majority_reached().reason);
  if (!proposer_.idle() && !could_win()) proposer_.abandon(no_majority_reached().reason);
  release_answers();

  // A round that changes nothing settles a value that was accepted but never announced. It also gives a new leader
  // its promises ahead of need.
  const bool unsettled = !ready() || &newest() != &state() || !state().header.former_voters.empty();
  unsettled_since_ = unsettled ? unsettled_since_.value_or(io_.now()) : std::optional<Instant>();
  const bool was_leading = std::exchange(leading_, rank() == 0U);
  const bool overdue = unsettled && io_.since(*unsettled_since_) > kSettleAfter && has_majority();
  if (proposer_.idle() && ((leading_ && (!was_leading || !ready())) || overdue)) {
    unsettled_since_.reset();
    proposer_.submit(Barrier{}, [](const control::Outcome&) {});
  }
}

}  // namespace redoubt::sentinel
