#include "sentinel/store/proposer.h"

#include "sentinel/store/acceptor.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kRoundTimeout{1000};
constexpr std::size_t kLineage = 16;

bool same_ids(const std::vector<Voter>& a, const std::vector<Voter>& b) {
  return std::ranges::equal(a, b, {}, &Voter::id, &Voter::id);
}

bool is_voter(const State& state, const SentinelId& id) {
  const std::vector<Voter>& former = state.header.former_voters;
  return state.topology.find_voter(id) != nullptr || std::ranges::find(former, id, &Voter::id) != former.end();
}

}  // namespace

Proposer::Proposer(Io& io, const Store& store, const RecentStates& recent, Millis patience, Handlers handlers)
    : io_(io),
      store_(store),
      recent_(recent),
      patience_(patience),
      handlers_(std::move(handlers)),
      id_(io.random()()),
      alarm_(io, [this] { start_round(); }) {}

void Proposer::submit(Request request, Store::Done done) {
  queue_.push_back({std::move(request), std::move(done), io_.now() + patience_});
  if (batch_.empty()) alarm_.soon();
}

void Proposer::note(const Ballot& promised) {
  if (is_plausible(promised)) highest_ = std::max(highest_, promised);
}

void Proposer::abandon(const std::string& reason) {
  std::ranges::move(std::exchange(queue_, {}), std::back_inserter(batch_));
  won_last_ = false;
  finish(std::vector(batch_.size(), control::Outcome{.refusal = unavailable("{}", reason)}));
}

void Proposer::take_batch() {
  REDOUBT_CHECK(phase_ == Phase::kResting && attempts_.empty());
  const auto changes_topology = [](const Job& job) { return std::holds_alternative<control::Propose>(job.request); };
  const bool of_topology = std::ranges::any_of(queue_, changes_topology);
  std::size_t bytes = 0;
  for (auto job = queue_.begin(); job != queue_.end() && batch_.size() < kLargestBatch;) {
    if (changes_topology(*job) != of_topology) {
      ++job;
      continue;
    }
    // A failover may have to wait for this round, so it carries no more than the longest key could.
    const auto* write = std::get_if<control::WriteKey>(&job->request);
    bytes += write != nullptr && write->value ? write->value->size() : 0;
    if (bytes > control::kLongestEntry && !batch_.empty()) return;
    batch_.push_back(std::move(*job));
    job = queue_.erase(job);
  }
}

void Proposer::start_round() {
  if (batch_.empty()) take_batch();
  if (batch_.empty()) return;
  if (io_.now() >= batch_.back().deadline) {
    won_last_ = false;
    return finish(std::vector(batch_.size(), control::Outcome{.refusal = no_majority_in_time()}));
  }
  alarm_.after(kRoundTimeout);
  if (std::exchange(won_last_, false) && highest_ <= next_round(ballot_)) {
    ballot_ = next_round(ballot_);
    return propose(State(value_));
  }
  known_ = store_.newest();
  ballot_ = {known_.header.serial.generation, std::max(highest_.round, ballot_.round + 1) + 1, id_};
  phase_ = Phase::kPreparing;
  votes_.clear();
  read_at_.reset();
  handlers_.broadcast(Prepare{ballot_, known_.origin(), recent_.origins()});
}

void Proposer::receive(const SentinelId& from, const PeerMessage& message) {
  if (const auto* promise = std::get_if<Promise>(&message)) {
    if (phase_ == Phase::kPreparing && promise->ballot == ballot_) on_promise(from, *promise);
  } else if (const auto* accepted = std::get_if<Accepted>(&message)) {
    if (phase_ == Phase::kAccepting && accepted->ballot == ballot_) on_accepted(from);
  } else if (const auto* need = std::get_if<NeedWhole>(&message)) {
    // Also once the round is won, or an acceptor that is always last would never catch up.
    const bool current = need->ballot == ballot_ && (phase_ == Phase::kAccepting || won_last_);
    if (current) handlers_.send(from, Accept{ballot_, recent_.delta_for(need->held, value_)});
  } else if (const auto* outbid = std::get_if<Outbid>(&message)) {
    note(outbid->promised);
    const bool by_rival = outbid->promised.proposer != id_ && outbid->ballot == ballot_;
    if (by_rival && phase_ != Phase::kResting && is_voter(store_.newest(), from)) retry();
  }
}

void Proposer::on_promise(const SentinelId& from, const Promise& promise) {
  if (!promise.blank && (!read_at_ || promise.accepted > *read_at_)) {
    Result<State> value = promise.value ? recent_.rebuild(*promise.value) : known_;
    if (!value) return;
    value_ = value.take();
    read_at_ = promise.accepted;
  }
  votes_.insert(from);
  if (!read_at_ || !has_quorum(value_)) return;
  // Voters that were restored from old copies read less than was chosen, and those of a forced recovery may lack it.
  if (known_.header.serial.generation > value_.header.serial.generation) value_ = known_;
  if (store_.state().header.serial > value_.header.serial) value_ = store_.state();
  propose(State(value_));
}

void Proposer::propose(const State& base) {
  // Two values under one ballot could both be chosen.
  REDOUBT_CHECK(ballot_.proposer == id_ && ballot_.round > proposed_round_);
  proposed_round_ = ballot_.round;
  const auto taken_up = [&](const Attempt& attempt) {
    return std::ranges::find(base.header.lineage, attempt.origin) != base.header.lineage.end();
  };
  const auto beyond_recall = [&](const Attempt& attempt) {
    return attempt.serial.generation != base.header.serial.generation ||
           base.header.serial.count >= attempt.serial.count + kLineage;
  };
  value_ = base;
  if (const auto earlier = std::ranges::find_if(attempts_, taken_up); earlier != attempts_.end()) {
    outcomes_ = earlier->outcomes;
  } else if (std::ranges::any_of(attempts_, beyond_recall)) {
    outcomes_.assign(batch_.size(), {.refusal = overtaken()});
  } else {
    apply_batch(base);
  }
  REDOUBT_CHECK(!batch_.empty() && outcomes_.size() == batch_.size());
  phase_ = Phase::kAccepting;
  votes_.clear();
  handlers_.broadcast(Accept{ballot_, delta_between(base, value_)});
}

void Proposer::apply_batch(const State& base) {
  Header& header = value_.header;
  if (value_.topology.version == Version{}) value_.topology.version = Version{1};
  if (base.origin() == store_.state().origin()) header.former_voters.clear();
  const bool settled = base.header.former_voters.empty();
  outcomes_.clear();
  for (const Job& job : batch_) {
    State next = value_;
    outcomes_.push_back(store_.run(next, job.request));
    if (!same_ids(next.topology.voters, value_.topology.voters)) {
      if (!settled || header.needs_former_voters()) {
        outcomes_.back() = {.refusal = conflict("another change of the sentinels is under way")};
        continue;
      }
      next.header.former_voters = value_.topology.voters;
      if (header.keys) {
        begin_era(next.header, true);
        next.header.keys->former_voters = value_.topology.voters;
      }
    }
    value_ = std::move(next);
  }
  if (value_.topology.is_upgraded() && !header.keys) begin_era(header, !value_.entries.empty());
  // The voters change only with the old set beside the new, so that majorities of the two must meet.
  REDOUBT_CHECK(same_ids(value_.topology.voters, base.topology.voters) ||
                (settled && same_ids(header.former_voters, base.topology.voters)));
  const bool changed = value_.topology.version != base.topology.version ||
                       header.last_entry != base.header.last_entry ||
                       header.former_voters != base.header.former_voters || header.keys != base.header.keys;
  if (!changed) return;
  ++header.serial.count;
  header.lineage.push_back(ballot_);
  if (header.lineage.size() > kLineage) header.lineage.erase(header.lineage.begin());
  REDOUBT_CHECK(attempts_.empty() || attempts_.back().origin.round < ballot_.round);
  attempts_.push_back({ballot_, header.serial, outcomes_});
}

void Proposer::on_accepted(const SentinelId& from) {
  votes_.insert(from);
  if (!has_quorum(value_)) return;
  REDOUBT_CHECK(ballot_.round == proposed_round_);  // The votes are for `value_`.
  phase_ = Phase::kResting;
  won_last_ = true;
  handlers_.on_chosen(value_);
  if (value_.header.former_voters.empty()) return finish(std::move(outcomes_));
  // Whoever changed the voters may stop the old ones on hearing of it, so first write the value that needs none.
  auto waiting = [jobs = std::exchange(batch_, {}), outcomes = std::move(outcomes_)](const control::Outcome& settling) {
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].done(settling.refusal ? settling : outcomes[i]);
  };
  queue_.push_front({Barrier{}, std::move(waiting), io_.now() + patience_});
  finish({});
}

void Proposer::retry() {
  constexpr unsigned kMostDoublings = 7;
  phase_ = Phase::kResting;
  alarm_.after(Micros(1 + io_.random().below(1000ULL << std::min(retries_++, kMostDoublings))));
}

void Proposer::finish(std::vector<control::Outcome> outcomes) {
  const std::vector<Job> jobs = std::exchange(batch_, {});
  REDOUBT_CHECK(outcomes.size() >= jobs.size());  // Each job is answered.
  phase_ = Phase::kResting;
  attempts_.clear();
  retries_ = 0;
  queue_.empty() ? alarm_.cancel() : alarm_.soon();
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].done(outcomes[i]);
}

bool Proposer::has_quorum(const State& state) const {
  const auto voted = [&](const SentinelId& id) { return votes_.contains(id); };
  const std::vector<Voter>& former = state.header.former_voters;
  return most_of(state.topology.voters, voted) && (former.empty() || most_of(former, voted));
}

}  // namespace redoubt::sentinel
