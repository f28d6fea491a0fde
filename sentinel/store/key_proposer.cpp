#include "sentinel/store/key_proposer.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kMostRounds = 32;
constexpr std::size_t kMostQueuedKeys = 4096;
constexpr std::size_t kWritesRemembered = 8;
constexpr Millis kPhaseTimeout{1000};

std::size_t size_of(const control::WriteKey& request) { return request.value ? request.value->size() : 0; }

}  // namespace

KeyProposer::KeyProposer(Io& io, const Electorate& electorate, KeyRegisters& registers, KeyLinks& links)
    : io_(io), electorate_(electorate), registers_(registers), links_(links), id_(io.random()()) {}

void KeyProposer::write(control::WriteKey request, Store::Done done) {
  const Instant deadline = queue_.size() < kMostQueuedKeys ? io_.now() + Store::kPatience : io_.now();
  queue_.push_back({std::move(request), std::nullopt, std::move(done), io_.now(), deadline});
  alarm_.soon();
}

void KeyProposer::settle(const std::string& name, const Ballot& at_least, Millis wait, Store::Done done) {
  queue_.push_back({{.name = name}, at_least, std::move(done), io_.now() + wait, io_.now() + Store::kPatience});
  alarm_.soon();
}

void KeyProposer::restart_rounds() {
  for (auto& [name, round] : rounds_) retry(round);
}

bool KeyProposer::is_settled(const Job& job) const {
  return job.settles && registers_.learnt_at(job.request.name) >= *job.settles;
}

void KeyProposer::work() {
  start_jobs();
  for (auto next = rounds_.begin(); next != rounds_.end();) {
    Round& round = (next++)->second;
    round.due <= io_.now() ? prepare(round) : alarm_.no_later_than(round.due);
  }
}

void KeyProposer::start_jobs() {
  std::size_t bytes = 0;
  for (const auto& [name, round] : rounds_) bytes += size_of(round.job.request);
  std::vector<std::pair<Store::Done, control::Outcome>> ended;
  queue_.remove_if([&](Job& job) {
    if (is_settled(job)) {
      ended.emplace_back(std::move(job.done), control::Outcome{});
    } else if (io_.now() >= job.deadline) {
      ended.emplace_back(std::move(job.done), control::Outcome{.refusal = unavailable("too many keys are waiting")});
    } else {
      const std::string name = job.request.name;
      const bool has_room = rounds_.size() < kMostRounds && bytes < control::kLongestEntry;
      if (!has_room || io_.now() < job.start || rounds_.contains(name)) {
        alarm_.no_later_than(io_.now() < job.start ? job.start : job.deadline);
        return false;
      }
      bytes += size_of(job.request);
      rounds_[name] = {.job = std::move(job), .write = io_.random()() | 1};
    }
    return true;
  });
  for (const auto& [done, outcome] : ended) done(outcome);
}

void KeyProposer::prepare(Round& round) {
  const std::string& name = round.job.request.name;
  if (is_settled(round.job)) return finish(round, {});
  if (const Verdict valid = check_write(round.job.request); !valid) return finish(round, {.refusal = valid.error()});
  if (!electorate_.is_quorum([&](const SentinelId& id) { return links_.reaches(id); })) {
    return finish(round, {.refusal = no_majority_reached()});
  }
  if (io_.now() >= round.job.deadline) return finish(round, {.refusal = no_majority_in_time()});
  const KeyRegister& own = registers_.find(name);
  highest_round_ = std::max(highest_round_, own.promised.round) + 1;
  round.ballot = {electorate_.era.number, highest_round_, id_};
  round.phase = Phase::kPreparing;
  round.votes.clear();
  round.unwritable.clear();
  round.copy = {name};
  set_due(round, kPhaseTimeout);
  const WriteId known = own.learnt ? own.learnt->write() : 0;
  for (const SentinelId& id : electorate_.members()) links_.send(id, KeyPrepare{name, round.ballot, known});
}

KeyProposer::Round* KeyProposer::round_at(const std::string& name, const Ballot& ballot) {
  const auto found = rounds_.find(name);
  const bool is_current = found != rounds_.end() && found->second.ballot == ballot;
  return is_current && found->second.phase != Phase::kResting ? &found->second : nullptr;
}

void KeyProposer::receive(const SentinelId& from, const KeyMessage& message) {
  if (const auto* promise = std::get_if<KeyPromise>(&message)) {
    Round* round = round_at(promise->copy.name, promise->ballot);
    if (round != nullptr && round->phase == Phase::kPreparing) on_promise(*round, from, *promise);
  } else if (const auto* accepted = std::get_if<KeyAccepted>(&message)) {
    Round* round = round_at(accepted->name, accepted->ballot);
    if (round != nullptr && round->phase == Phase::kAccepting) on_accepted(*round, from);
  } else if (const auto* refusal = std::get_if<KeyRefused>(&message); refusal && is_plausible(refusal->promised)) {
    highest_round_ = std::max(highest_round_, refusal->promised.round);
    registers_.raise_era(refusal->promised.generation);
    if (Round* round = round_at(refusal->name, refusal->ballot)) on_refusal(*round, from, *refusal);
  }
}

void KeyProposer::on_refusal(Round& round, const SentinelId& from, const KeyRefused& refusal) {
  if (refusal.disk_failure.empty()) return retry(round);
  round.unwritable.insert(from);
  if (electorate_.is_quorum([&](const SentinelId& id) { return links_.reaches(id) && !round.unwritable.contains(id); }))
    return;
  finish(round, {.refusal = unavailable("too few sentinels can write to their disks: {}", refusal.disk_failure)});
}

void KeyProposer::on_promise(Round& round, const SentinelId& from, const KeyPromise& promise) {
  const KeyVote& vote = promise.copy.vote;
  if (electorate_.counts(vote.ballot) && vote.ballot > round.copy.vote.ballot) round.copy = promise.copy;
  round.votes[from] = vote.write();
  if (!has_quorum(round)) return;
  KeyCopy& read = round.copy;
  // A majority may lack what this sentinel has learnt: keys that come from the topology's register, or all that is
  // newer than the copies that its directories were restored from.
  const Ballot learnt = registers_.learnt_at(read.name);
  const bool is_chosen = read.vote.ballot <= learnt;
  if (is_chosen && electorate_.counts(learnt)) read = registers_.chosen_copy(read.name);
  if (!read.vote.deleted && !read.value) {
    const std::string* held = registers_.value_of(read.name, read.vote.write());
    if (held == nullptr) return retry(round);
    read.value = *held;
  }
  if (read.vote.ballot >= round.ballot) return retry(round);
  round.outcome = {};
  const bool changes = !round.job.settles && apply_write(round);
  if (changes || !is_chosen || round.job.settles || round.first_attempt) return propose(round);
  registers_.forget_if_outdated(read.name);
  finish(round, round.outcome);
}

// False if it leaves the value that was read as it is.
bool KeyProposer::apply_write(Round& round) const {
  const control::WriteKey& request = round.job.request;
  KeyVote& vote = round.copy.vote;
  const auto own = std::ranges::find(vote.writes, round.write);
  const std::optional<KeyVote>& first = round.first_attempt;
  if (first && own != vote.writes.end()) {
    // Each write raises the version by one, unless an era ends in between.
    const auto later = static_cast<std::uint64_t>(vote.writes.end() - own - 1);
    const bool is_known = later == 0 || !request.value || first->ballot.generation == electorate_.era.number;
    if (request.value) round.outcome.version = Version{number(vote.version) - later};
    if (is_known) return false;
  }
  if (first && (own != vote.writes.end() || !electorate_.counts(first->ballot) ||
                number(vote.version) >= number(first->version) + kWritesRemembered)) {
    round.outcome = {.refusal = overtaken()};
    return false;
  }
  if (const Verdict holds = check_condition(request, vote.deleted ? Version{} : vote.version); !holds) {
    round.outcome = {.refusal = holds.error()};
    return false;
  }
  if (!request.value && vote.deleted) return false;
  vote.version = successor(std::max(vote.version, electorate_.last_version));
  vote.deleted = !request.value;
  vote.writes.push_back(round.write);
  if (vote.writes.size() > kWritesRemembered) vote.writes.erase(vote.writes.begin());
  round.copy.value = request.value;
  if (request.value) round.outcome.version = vote.version;
  if (!first) round.first_attempt = KeyVote{round.ballot, vote.version};
  round.first_attempt->version = std::min(round.first_attempt->version, vote.version);
  return true;
}

void KeyProposer::propose(Round& round) {
  KeyCopy& copy = round.copy;
  copy.vote.ballot = round.ballot;
  round.phase = Phase::kAccepting;
  set_due(round, kPhaseTimeout * (round.tries == 0 ? 1 : 2));
  const std::map<SentinelId, WriteId> held = std::exchange(round.votes, {});
  for (const SentinelId& id : electorate_.members()) {
    // A voter that has not answered yet most likely holds an old value. If it does not, it catches up later.
    const auto answer = held.find(id);
    const bool lacks = answer != held.end() ? answer->second != copy.vote.write() : copy.vote.write() == round.write;
    links_.send(id, KeyAccept{lacks ? copy : KeyCopy{copy.name, copy.vote}});
  }
}

void KeyProposer::on_accepted(Round& round, const SentinelId& from) {
  round.votes[from] = round.copy.vote.write();
  if (!has_quorum(round)) return;
  for (const SentinelId& id : electorate_.members()) links_.send(id, KeyChosen{{round.copy.name, round.copy.vote}});
  registers_.learn(round.copy);
  finish(round, round.outcome);
}

bool KeyProposer::has_quorum(const Round& round) const {
  REDOUBT_CHECK(round.ballot.generation == electorate_.era.number);
  return electorate_.is_quorum([&](const SentinelId& id) { return round.votes.contains(id); });
}

void KeyProposer::set_due(Round& round, Micros delay) {
  round.due = io_.now() + delay;
  alarm_.no_later_than(round.due);
}

void KeyProposer::retry(Round& round) {
  constexpr unsigned kMostDoublings = 6;
  round.phase = Phase::kResting;
  set_due(round, Micros(1 + io_.random().below(4000ULL << std::min(round.tries++, kMostDoublings))));
}

void KeyProposer::finish(Round& round, control::Outcome outcome) {
  const Store::Done done = std::move(round.job.done);
  rounds_.erase(rounds_.find(round.job.request.name));
  if (!queue_.empty()) alarm_.soon();
  done(outcome);
}

}  // namespace redoubt::sentinel
