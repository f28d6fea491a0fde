#include "sentinel/store/key_registers.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kMarksInList = 128;
constexpr std::size_t kChangesInAnswer = 64;
constexpr std::size_t kMostWaiters = 256;
constexpr std::size_t kRecordsInBatch = 256;
constexpr Millis kRetrySaveAfter{500};

bool holds_value(const std::optional<KeyVote>& vote, WriteId write) {
  return vote && !vote->deleted && vote->write() == write;
}

}  // namespace

KeyRegisters::KeyRegisters(Io& io, const Electorate& electorate, const SavedKeys& saved, OnKey on_key)
    : io_(io),
      electorate_(electorate),
      on_key_(std::move(on_key)),
      era_(saved.era),
      run_(io.random()()),
      saved_era_(saved.era) {
  for (const auto& [name, key] : saved.keys) {
    if (key.state.name.empty()) continue;  // A crash left a value without its vote.
    const auto& [ignored, promised, learnt, accepted] = key.state;
    Held& held = keys_[name] = {.state = key.state, .on_disk = key.state.values()};
    if (learnt) note_learnt(held);
    if (learnt && !learnt->deleted) entries_.put({name, key.values.at(learnt->write()), learnt->version});
    if (!accepted) continue;
    held.answered = accepted->ballot;
    unsettled_.insert(name);
    if (!accepted->deleted && !holds_value(learnt, accepted->write())) {
      held.accepted_value = key.values.at(accepted->write());
    }
  }
}

const KeyRegister& KeyRegisters::find(const std::string& name) const {
  static const KeyRegister blank;
  const auto found = keys_.find(name);
  return found != keys_.end() ? found->second.state : blank;
}

Ballot KeyRegisters::learnt_at(const std::string& name) const {
  const std::optional<KeyVote>& learnt = find(name).learnt;
  return learnt ? learnt->ballot : Ballot{};
}

const std::string* KeyRegisters::value_of(const std::string& name, WriteId write) const {
  const KeyRegister& state = find(name);
  if (holds_value(state.learnt, write)) return &entries_.find(name)->value;
  return holds_value(state.accepted, write) ? &keys_.at(name).accepted_value : nullptr;
}

KeyCopy KeyRegisters::chosen_copy(const std::string& name) const {
  KeyCopy copy{name, find(name).learnt.value_or(KeyVote{})};
  if (!copy.vote.deleted) copy.value = entries_.find(name)->value;
  return copy;
}

KeyRegisters::Held& KeyRegisters::hold(const std::string& name) {
  Held& held = keys_[name];
  held.state.name = name;
  return held;
}

void KeyRegisters::raise_era(std::uint64_t era) {
  if (is_plausible({era})) era_ = std::max(era_, era);
}

bool KeyRegisters::admits(const std::string& name, const Ballot& ballot, const Reply& reply) {
  // Behind a hung disk, fall silent instead of queueing without end.
  if (name.empty() || !is_plausible(ballot) || waiters_.size() >= kMostWaiters) return false;
  raise_era(ballot.generation);
  const Ballot least = std::max(find(name).promised, Ballot{era_});
  if (ballot >= least && disk_failure_.empty()) return true;
  reply(KeyRefused{name, ballot, least, ballot < least ? "" : disk_failure_});
  return false;
}

void KeyRegisters::prepare(const KeyPrepare& request, Reply reply) {
  if (!admits(request.name, request.ballot, reply)) return;
  KeyRegister& state = hold(request.name).state;
  state.promised = request.ballot;
  KeyCopy copy{request.name, state.vote().value_or(KeyVote{})};
  if (!copy.vote.deleted && copy.vote.write() != request.known) copy.value = *value_of(copy.name, copy.vote.write());
  answer_when_saved(request.name, request.ballot, std::move(reply), KeyPromise{request.ballot, std::move(copy)});
}

void KeyRegisters::accept(const KeyCopy& proposal, Reply reply) {
  const auto& [name, vote, given] = proposal;
  if (!admits(name, vote.ballot, reply)) return;
  const bool is_held = vote.deleted || value_of(name, vote.write()) != nullptr;
  if (!is_held && !given) return;
  Held& held = hold(name);
  held.state.promised = vote.ballot;
  if (vote.ballot > learnt_at(name)) {
    if (!is_held) held.accepted_value = *given;
    if (vote.deleted || holds_value(held.state.learnt, vote.write())) held.accepted_value = std::string();
    held.state.accepted = vote;
    unsettled_.insert(name);
  }
  answer_when_saved(name, vote.ballot, std::move(reply), KeyAccepted{name, vote.ballot});
}

void KeyRegisters::list(const ListKeys& request, Reply reply) {
  raise_era(request.era);
  if (request.era != era_) return reply(KeyRefused{.promised = {era_}});
  if (!request.fences || saved_era_ == era_) return reply(marks(request));
  if (waiters_.size() >= kMostWaiters) return;
  waiters_.emplace("", [this, request, reply = std::move(reply)](const Status& saved) {
    if (saved) list(request, reply);
  });
  if (disk_failure_.empty()) saver_.soon();
}

// An acceptance that is not on disk has not been answered, so no majority rests on it. Leaving it out keeps a key
// readable while the disk is full. A rewrite must know of it, since it may still be answered.
KeyList KeyRegisters::marks(const ListKeys& request) const {
  KeyList list{request.id};
  auto next = request.after.empty() ? keys_.lower_bound(request.prefix) : keys_.upper_bound(request.after);
  for (; next != keys_.end() && next->first.starts_with(request.prefix) && !list.more; ++next) {
    const auto& [name, held] = *next;
    const Ballot accepted = request.fences && held.state.accepted ? held.state.accepted->ballot : held.answered;
    list.marks.push_back({name, std::max(accepted, learnt_at(name))});
    list.more = list.marks.size() == kMarksInList;
  }
  return list;
}

KeyChanges KeyRegisters::changes(const AskKeyChanges& request) const {
  KeyChanges answer{.id = request.id, .end = request.after.run == run_ ? request.after : KeyCursor{run_}};
  for (const bool pages : {false, true}) {
    std::uint64_t& place = pages ? answer.end.pages : answer.end.keys;
    const auto& order = learnt_order_[pages];
    for (auto next = order.upper_bound(place); next != order.end() && !answer.more; ++next) {
      place = next->first;
      answer.chosen.push_back({next->second, *find(next->second).learnt});
      answer.more = answer.chosen.size() == kChangesInAnswer;
    }
  }
  return answer;
}

bool KeyRegisters::learn(const KeyCopy& chosen) {
  const auto& [name, vote, given] = chosen;
  const bool is_news = electorate_.counts(vote.ballot) && vote.ballot > learnt_at(name);
  if (!is_news || name.empty() || !is_plausible(vote.ballot)) return true;
  const std::string* value = given ? &*given : value_of(name, vote.write());
  if (!vote.deleted && value == nullptr) return false;
  const bool was_shown = entries_.find(name) != nullptr;
  const Table<control::Entry> changed = take(hold(name), vote, value);
  if (!changed.empty()) on_key_(changed, {});
  if (vote.deleted && was_shown) on_key_({}, {name});
  return true;
}

// Every later proposal follows from a chosen one, so this may stand as a vote whatever was promised. Returns the
// entry, if that is new.
Table<control::Entry> KeyRegisters::take(Held& held, const KeyVote& vote, const std::string* value) {
  KeyRegister& state = held.state;
  const bool keeps_accepted = state.accepted && state.accepted->ballot > vote.ballot;
  const bool same_value = !vote.deleted && holds_value(state.learnt, vote.write());
  if (keeps_accepted && !same_value && !state.accepted->deleted && holds_value(state.learnt, state.accepted->write())) {
    held.accepted_value = entries_.find(state.name)->value;
  }
  Table<control::Entry> changed;
  if (vote.deleted) {
    entries_.erase(state.name);
  } else if (!same_value || state.learnt->version != vote.version) {
    changed.put({state.name, *value, vote.version});
    entries_.update(changed, {});
  }
  state.promised = std::max(state.promised, vote.ballot);
  state.learnt = vote;
  if (!keeps_accepted) drop_accepted(held);
  note_learnt(held);
  save_soon(state.name);
  return changed;
}

void KeyRegisters::note_learnt(Held& held) {
  auto& order = learnt_order_[is_page(held.state.name)];
  order.erase(held.place);
  order.emplace(held.place = ++last_place_, held.state.name);
  highest_version_ = std::max(highest_version_, held.state.learnt->version);
}

void KeyRegisters::adopt(const Table<control::Entry>& entries) {
  for (const control::Entry& entry : entries) {
    const KeyVote vote{{.round = number(entry.version)}, entry.version, false, {number(entry.version)}};
    if (vote.ballot > learnt_at(entry.name)) take(hold(entry.name), vote, &entry.value);
  }
}

void KeyRegisters::drop_accepted(Held& held) {
  held.state.accepted.reset();
  std::string().swap(held.accepted_value);
  unsettled_.erase(held.state.name);
}

void KeyRegisters::drop_learnt(Held& held) {
  KeyRegister& state = held.state;
  if (state.accepted && !state.accepted->deleted && holds_value(state.learnt, state.accepted->write())) {
    held.accepted_value = entries_.find(state.name)->value;
  }
  state.learnt.reset();
  entries_.erase(state.name);
  learnt_order_[is_page(state.name)].erase(held.place);
}

void KeyRegisters::drop_outdated() {
  for (auto next = keys_.begin(); next != keys_.end();) {
    const auto key = next++;
    KeyRegister& state = key->second.state;
    const bool drops_accepted = state.accepted && !electorate_.counts(state.accepted->ballot);
    const bool drops_learnt = state.learnt && state.learnt->deleted && !electorate_.counts(state.learnt->ballot);
    if (drops_accepted) drop_accepted(key->second);
    if (drops_learnt) drop_learnt(key->second);
    // The era itself refuses whatever an older promise would.
    const bool is_empty = !state.vote() && state.promised.generation < era_;
    if (drops_accepted || drops_learnt || is_empty) save_soon(key->first);
    if (is_empty) keys_.erase(key);
  }
}

void KeyRegisters::forget_if_outdated(const std::string& name) {
  if (entries_.find(name) == nullptr || electorate_.counts(learnt_at(name))) return;
  drop_learnt(keys_.at(name));
  save_soon(name);
  on_key_({}, {name});
}

bool KeyRegisters::has_outdated() const {
  return std::ranges::any_of(keys_, [&](const auto& key) {
    const std::optional<KeyVote>& learnt = key.second.state.learnt;
    return learnt && !electorate_.counts(learnt->ballot);
  });
}

void KeyRegisters::answer_when_saved(const std::string& name, const Ballot& ballot, Reply reply, KeyMessage answer) {
  const std::optional<KeyVote>& accepted = find(name).accepted;
  waiters_.emplace(name, [this, name, ballot, accepted_at = accepted ? accepted->ballot : Ballot{},
                          reply = std::move(reply), answer = std::move(answer)](const Status& saved) {
    if (!saved) return reply(KeyRefused{name, ballot, ballot, saved.error().message});
    const auto key = keys_.find(name);
    if (key != keys_.end()) key->second.answered = std::max(key->second.answered, accepted_at);
    reply(answer);
  });
  save_soon(name);
}

void KeyRegisters::save_soon(const std::string& name) {
  unsaved_.insert(name);
  if (disk_failure_.empty()) saver_.soon();
}

void KeyRegisters::save() {
  if (saving_ || (unsaved_.empty() && waiters_.empty() && disk_failure_.empty())) return;
  // The era goes first, since it stands in for the promises and the deleted keys that are forgotten after it.
  std::vector<KeyRecord> records{{.era = era_}};
  std::vector<std::string> names;
  std::vector<Waiter> waiters;
  std::size_t bytes = 0;
  while ((!waiters_.empty() || !unsaved_.empty()) && records.size() < kRecordsInBatch &&
         bytes < control::kLongestEntry) {
    const std::string name = waiters_.empty() ? *unsaved_.begin() : waiters_.begin()->first;
    while (auto waiter = waiters_.extract(name)) waiters.push_back(std::move(waiter.mapped()));
    if (unsaved_.erase(name) == 0) continue;
    names.push_back(name);
    const std::size_t first = records.size();
    add_records(name, records);
    for (std::size_t i = first; i < records.size(); ++i) bytes += records[i].value ? records[i].value->bytes.size() : 0;
  }
  saving_ = true;
  io_.persist_keys(std::move(records), [this, era = era_, names, waiters = std::move(waiters)](const Status& saved) {
    if (saved) saved_era_ = era;
    for (const std::string& name : saved ? std::vector<std::string>() : names) {
      unsaved_.insert(name);
      if (const auto key = keys_.find(name); key != keys_.end()) key->second.on_disk.clear();
    }
    note_outcome(saved);
    for (const Waiter& waiter : waiters) waiter(saved);
  });
}

void KeyRegisters::add_records(const std::string& name, std::vector<KeyRecord>& records) {
  const auto key = keys_.find(name);
  if (key == keys_.end()) return records.push_back({.forgotten = name});
  Held& held = key->second;
  const std::vector<WriteId> on_disk = std::exchange(held.on_disk, held.state.values());
  for (const WriteId write : held.on_disk) {
    if (std::ranges::count(on_disk, write) > 0) continue;
    records.push_back({.value = KeyValue{name, write, *value_of(name, write)}});
  }
  records.push_back({.key = held.state});
}

void KeyRegisters::note_outcome(const Status& saved) {
  saving_ = false;
  saver_.after(saved ? Millis(0) : kRetrySaveAfter);
  const bool was_failing = !std::exchange(disk_failure_, saved ? "" : saved.error().message).empty();
  if (saved && was_failing) io_.inform("This sentinel votes on tokens, history and other keys again");
  if (!saved && !was_failing) {
    io_.warn("This sentinel cannot vote on tokens, history and other keys, though failover goes on: " + disk_failure_);
  }
}

}  // namespace redoubt::sentinel
