#include "sentinel/store/etcd_store.h"

#include "sentinel/messages/codec.h"

namespace redoubt::sentinel {
namespace {

constexpr Seconds kPatienceOfForce{20};
constexpr Seconds kPatienceForPeers{2};
constexpr std::size_t kRowsInRead = 100;
constexpr Millis kYieldToStaging{300};  // Or a stream of small changes would overtake a large one for ever.

// Release 0.1.0 read all the keys at the revision that it gave to the state.
std::uint64_t keys_seen_at(const Header& header) {
  return std::max(kNothingSeen, header.last_entry != Version{} ? number(header.last_entry) : header.serial.count);
}

}  // namespace

EtcdStore::EtcdStore(Io& io, Peers& peers, const Options& options, const Saved& saved, OnChange on_change)
    : Store(io, peers, saved.chosen, std::move(on_change)),
      options_(options),
      login_{options.etcd_user, options.etcd_password},
      range_(io, options.etcd, login_, options.etcd_prefix + "topology", kRowsInRead,
             {.on_update = [this](EtcdRange::Update update) { on_update(std::move(update)); },
              .on_idle = [this] { on_idle(); }}),
      layout_(range_.root()),
      keys_(io, *this, options.etcd, login_, options.etcd_prefix, keys_seen_at(saved.chosen.header),
            {.trust = [this] { return trust(); },
             .believe = std::bind_front(&EtcdStore::believe_keys, this),
             .on_written = [this](std::size_t bytes) { upkeep_.note_written(bytes); },
             .on_review = [this] { range_.wake(); }}),
      upkeep_(io, login_, options.etcd_prefix,
              {.url = [this] { return range_.member(); },
               .leads = [this] { return rank() == 0U; },
               .live_bytes = [this] { return keys_.bytes() + layout_.bytes(); }}) {
  show_only(state().entries);
}

void EtcdStore::submit(Request request, Route, Done done) {
  if (auto* write = std::get_if<control::WriteKey>(&request)) return keys_.write(std::move(*write), std::move(done));
  enqueue({{std::move(request), std::move(done)}, io_.now() + kPatience, {}});
}

void EtcdStore::refresh_keys(const std::string& prefix, std::function<void(const Verdict&)> done) {
  keys_.refresh(prefix, [done = std::move(done)](const control::Outcome& outcome) {
    done(outcome.refusal ? Verdict(*outcome.refusal) : Verdict());
  });
}

void EtcdStore::found(Topology first) {
  if (first_) return;
  first_ = std::move(first);
  first_->version = Version{1};
  range_.wake();
}

void EtcdStore::force(const Edit& edit, Done done) {
  enqueue({{Barrier{}, std::move(done)}, io_.now() + kPatienceOfForce, edit});
}

std::optional<control::StoreFault> EtcdStore::own_fault() const {
  constexpr auto kUnwritable = control::StoreFault::Kind::kUnwritable;
  if (!range_.denial().empty()) return control::StoreFault{kUnwritable, range_.denial()};
  if (blocking_fault() || upkeep_.refusal().empty()) return blocking_fault();
  return control::StoreFault{kUnwritable, "etcd takes no writes (" + upkeep_.refusal() + ")"};
}

EtcdKeys::Trust EtcdStore::trust() const {
  if (!ready() || !range_.in_step() || !unreadable_.empty()) return EtcdKeys::Trust::kUnknown;
  return fault_ ? EtcdKeys::Trust::kDoubted : EtcdKeys::Trust::kTrusted;
}

// Pages would make the journal large, and can be read from etcd again.
void EtcdStore::believe_keys(const Table<control::Entry>& changed, const std::vector<std::string>& removed) {
  Table<control::Entry> kept = state().entries;
  bool differs = false;
  for (const control::Entry& entry : changed) {
    if (is_page(entry.name)) continue;
    kept.put(entry);
    differs = true;
  }
  for (const std::string& name : removed) {
    differs = differs || kept.find(name) != nullptr;
    kept.erase(name);
  }
  if (differs) remember_keys(std::move(kept), Version{keys_.seen_at()});
  show_keys(changed, removed);
}

void EtcdStore::on_update(EtcdRange::Update update) {
  std::string last_row;
  for (etcd::Pair& pair : update.pairs) {
    if (pair.value && !update.listed) upkeep_.note_written(pair.value->size());
    last_row = pair.key;
    layout_.note(std::move(pair));
  }
  const Status read = layout_.read();
  const std::string was_unreadable = std::exchange(unreadable_, read ? "" : read.error().message);
  if (!read && was_unreadable != unreadable_) io_.warn("Cannot read the topology in etcd: " + unreadable_);
  yields_until_ = io_.now() + (!update.listed && layout_.is_uncommitted(last_row) ? kYieldToStaging : Millis(0));
  if (read) judge(!update.listed && was_unreadable.empty());
  keys_.review();
}

// Takes what etcd holds, unless it has gone back. What follows a state that was taken, on one watch, needs few checks.
void EtcdStore::judge(bool continuous) {
  const Topology& stored = layout_.topology();
  if (!ready() && !may_join(stored)) return;
  const bool follows =
      continuous && !fault_ && stored.fleet == topology().fleet && stored.version >= topology().version;
  fault_ = ready() && !follows ? check_succession(topology(), stored) : std::nullopt;
  if (!fault_ && layout_.lacks_rows()) fault_ = {.reason = "the topology in etcd has gone back, and lacks some rows"};
  if (fault_ || stored.version == topology().version) return;
  if (ready() && was_recovered(topology(), stored)) keys_.take_what_is_there();
  const Serial& before = state().header.serial;
  const Serial serial{before.generation + (range_.revision() <= before.count ? 1 : 0), range_.revision()};
  const bool is_recovered = keys_.seen_at() == kNothingSeen;
  learn({.header = {.serial = serial,
                    .lineage = {{serial.generation, serial.count}},
                    .last_entry = Version{is_recovered ? kNothingSeen : keys_seen_at(state().header)}},
         .topology = stored,
         .entries = state().entries});
}

bool EtcdStore::may_join(const Topology& fleet) {
  fault_.reset();
  const auto is_known = [&](const Voter& voter) {
    return peers_.is_live(voter.id) || std::ranges::count(options_.peers, voter.address) > 0;
  };
  if (std::ranges::any_of(fleet.voters, is_known)) return true;
  if (fleet.voters.empty() || io_.since(started_) < kPatienceForPeers) return false;
  fault_ = {control::StoreFault::Kind::kOtherFleet,
            fmt::format("the etcd prefix {} holds another fleet, none of whose sentinels (such as {}) is among this "
                        "one's peers: give each fleet its own etcd-prefix",
                        options_.etcd_prefix, to_string(fleet.voters.front().address))};
  return false;
}

void EtcdStore::enqueue(Job job) {
  expiry_.no_later_than(job.deadline);
  queue_.push_back(std::move(job));
  range_.wake();
}

void EtcdStore::expire() {
  std::vector<Pending> late;
  std::erase_if(queue_, [&](const Job& job) {
    job.deadline <= io_.now() ? late.push_back(job) : expiry_.no_later_than(job.deadline);
    return job.deadline <= io_.now();
  });
  fail(std::move(late), range_.denial().empty() ? etcd_was_late().reason : range_.denial());
}

void EtcdStore::on_idle() {
  if (!unreadable_.empty()) return;
  if (!ready()) {
    judge(false);  // Another peer may be known by now.
    keys_.review();
    if (!range_.in_step()) return;
  }
  if (!planned_.empty() && planned_on_ != range_.revision_of(range_.root())) put_batch_back();
  if (planned_.empty() && io_.now() < yields_until_)
    return range_.wake(std::chrono::ceil<Millis>(yields_until_ - io_.now()));
  if (planned_.empty() && !ready() && first_ && layout_.topology().fleet.empty()) plan(*first_);
  if (planned_.empty() && !queue_.empty() && (ready() || fault_)) {
    take_batch();
    if (const Verdict planned = plan_batch(); !planned) return refuse(planned.error());
  }
  if (!planned_.empty()) {
    EtcdLayout::Writes writes = std::move(planned_.front());
    planned_.pop_front();
    return transact(std::move(writes));
  }
  EtcdLayout::Writes fold = layout_.next_fold();
  if (!fold.empty() && rank() == 0U && !own_fault()) transact(std::move(fold));
}

// A forced change goes alone.
void EtcdStore::take_batch() {
  do {
    batch_.push_back(std::move(queue_.front()));
    queue_.pop_front();
  } while (!queue_.empty() && batch_.size() < kLargestBatch && !batch_.front().edit && !queue_.front().edit);
}

Verdict EtcdStore::plan_batch() {
  const Edit& edit = batch_.front().edit;
  const std::optional<control::StoreFault>& fault = blocking_fault();
  if (fault && (!edit || fault->kind != control::StoreFault::Kind::kRolledBack))
    return unavailable("{}", fault->reason);
  State next = state();
  if (edit) next.topology = TRY(edit(topology()));
  // The other keys are put back first: once the topology is, every sentinel takes what it finds.
  if (fault && !keys_.put_back()) {
    put_batch_back();
    return {};
  }
  outcomes_.clear();
  for (const Job& job : batch_) outcomes_.push_back(run(next, job.request));
  if (next.topology.version != topology().version) {
    plan(next.topology);
  } else {
    planned_ = {EtcdLayout::Writes()};  // Only to learn that the topology is the latest.
    planned_on_ = range_.revision_of(range_.root());
  }
  return {};
}

void EtcdStore::plan(const Topology& next) {
  std::ranges::move(layout_.plan(next, fmt::format("{:016x}", io_.random()())), std::back_inserter(planned_));
  planned_on_ = range_.revision_of(range_.root());
}

void EtcdStore::transact(EtcdLayout::Writes writes) {
  const bool committing = !writes.empty() && writes.back().key == range_.root();
  const etcd::Span awaited = writes.empty() || committing ? etcd::Span{} : etcd::only(writes.back().key);
  range_.transact({range_.root(), std::move(writes), awaited},
                  [this, committing](const EtcdRange::Outcome& outcome) { on_outcome(outcome, committing); });
}

void EtcdStore::on_outcome(const EtcdRange::Outcome& outcome, bool committing) {
  if (outcome.failure) {
    const bool is_refused = outcome.failure->kind != EtcdCall::Answer::Kind::kFailed;
    if (is_refused) upkeep_.note_refused(topology().is_upgraded() ? 0 : encode(topology()).size());
    is_refused || committing ? refuse(etcd_failed(*outcome.failure)) : put_batch_back();
  } else if (outcome.overtaken) {
    put_batch_back();
  } else if (planned_.empty()) {
    fault_ || !unreadable_.empty() ? refuse(unavailable("etcd has gone back")) : finish(std::move(outcomes_));
  }
}

void EtcdStore::put_batch_back() {
  planned_.clear();
  for (; !batch_.empty(); batch_.pop_back()) {
    expiry_.no_later_than(batch_.back().deadline);
    queue_.push_front(std::move(batch_.back()));
  }
}

void EtcdStore::refuse(const Refusal& refusal) {
  planned_.clear();
  finish(std::vector(batch_.size(), control::Outcome{.refusal = refusal}));
}

void EtcdStore::finish(std::vector<control::Outcome> outcomes) {
  if (!queue_.empty()) range_.wake();
  const std::vector<Job> jobs = std::exchange(batch_, {});
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].done(outcomes[i]);
}

}  // namespace redoubt::sentinel
