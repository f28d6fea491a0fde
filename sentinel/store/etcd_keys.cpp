#include "sentinel/store/etcd_keys.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kKeysInRead = 16;
constexpr std::size_t kRepairsAtOnce = 64;

}  // namespace

EtcdKeys::EtcdKeys(Io& io, const Store& store, const std::vector<std::string>& members, EtcdLogin& login,
                   const std::string& prefix, std::uint64_t seen_at, Handlers handlers)
    : io_(io),
      store_(store),
      handlers_(std::move(handlers)),
      range_(io, members, login, prefix + "keys", kKeysInRead,
             {.on_update = [this](EtcdRange::Update update) { on_update(std::move(update)); },
              .on_idle = [this] { on_idle(); }}),
      stamp_(entry_version(store.topology(), 0)),
      seen_at_(seen_at) {}

void EtcdKeys::write(control::WriteKey request, Store::Done done) {
  enqueue({std::move(request), false, std::move(done), io_.now() + Store::kPatience});
}

void EtcdKeys::refresh(const std::string& prefix, Store::Done done) {
  enqueue({{.name = prefix}, true, std::move(done), io_.now() + Store::kPatience});
}

void EtcdKeys::enqueue(Job job) {
  expiry_.no_later_than(job.deadline);
  queue_.push_back(std::move(job));
  range_.wake();
}

void EtcdKeys::expire() {
  while (!queue_.empty() && queue_.front().deadline <= io_.now()) {
    const Job late = std::move(queue_.front());
    queue_.pop_front();
    late.done({.refusal = range_.denial().empty() ? etcd_was_late() : unavailable("{}", range_.denial())});
  }
  if (!queue_.empty()) expiry_.no_later_than(queue_.front().deadline);
}

void EtcdKeys::on_update(EtcdRange::Update update) {
  const std::string folder = key_of("");
  Table<control::Entry> changed;
  std::set<std::string> deleted;
  for (etcd::Pair& pair : update.pairs) {
    if (!pair.key.starts_with(folder)) continue;
    const std::string name = pair.key.substr(folder.size());
    if (pair.value) {
      if (!update.listed) handlers_.on_written(pair.value->size());
      changed.put({name, std::move(*pair.value), Version{number(stamp_) | pair.revision}});
      deleted.erase(name);
    } else {
      changed.erase(name);
      if (stored_.find(name) != nullptr) deleted.insert(name);
    }
  }
  const std::vector<std::string> removed(deleted.begin(), deleted.end());
  for (const std::string& name : removed) bytes_ -= stored_.find(name)->value.size();
  for (const control::Entry& entry : changed) {
    const control::Entry* old = stored_.find(entry.name);
    bytes_ += entry.value.size() - (old != nullptr ? old->value.size() : 0);
  }
  stored_.update(changed, removed);
  following_ = following_ && !update.listed && handlers_.trust() == Trust::kTrusted;
  if (!following_) return review();
  seen_at_ = range_.revision();
  handlers_.believe(changed, removed);
}

void EtcdKeys::review() {
  const Trust trust = handlers_.trust();
  const Version stamp = entry_version(store_.topology(), 0);
  following_ = following_ && trust == Trust::kTrusted && stamp == stamp_;
  if (following_ || trust == Trust::kUnknown || !range_.in_step()) return;
  if (std::exchange(stamp_, stamp) != stamp) {
    for (const control::Entry& entry : Table<control::Entry>(stored_)) {
      stored_.edit(entry.name)->version = Version{number(stamp) | revision_of(entry)};
    }
  }
  fault_ = check_keys({store_.entries(), seen_at_}, {stored_, range_.revision()},
                      fault_.has_value() || trust == Trust::kDoubted, has_seen_pages_);
  if (!fault_ && trust == Trust::kTrusted) {
    following_ = has_seen_pages_ = true;
    seen_at_ = range_.revision();
    std::vector<std::string> removed;
    const Table<control::Entry> changed = stored_.changed_since(store_.entries(), removed);
    handlers_.believe(changed, removed);
  }
  range_.wake();
  handlers_.on_review();
}

// Its repairs came before its topology, so a listing that begins now has them.
void EtcdKeys::take_what_is_there() {
  seen_at_ = kNothingSeen;
  fault_.reset();
  following_ = false;
  range_.list_again();
}

std::vector<etcd::Write> EtcdKeys::repairs() const {
  std::vector<etcd::Write> writes;
  std::size_t bytes = 0;
  const auto has_room = [&] { return writes.size() < kRepairsAtOnce && bytes < control::kLongestEntry; };
  std::vector<std::string> revived;
  for (const control::Entry& entry : store_.entries().changed_since(stored_, revived)) {
    const control::Entry* there = stored_.find(entry.name);
    if (!has_room() || (there != nullptr && there->value == entry.value)) continue;
    writes.push_back({key_of(entry.name), entry.value});
    bytes += entry.value.size();
  }
  for (const std::string& name : revived) {
    if (has_room() && (has_seen_pages_ || !is_page(name))) writes.push_back({key_of(name)});
  }
  return writes;
}

bool EtcdKeys::put_back() {
  if (range_.in_step() && repairs().empty()) return true;
  repairing_ = true;
  range_.wake();
  return false;
}

void EtcdKeys::on_idle() {
  if (std::vector<etcd::Write> writes = std::exchange(repairing_, false) ? repairs() : std::vector<etcd::Write>();
      !writes.empty()) {
    writes.push_back({range_.root(), ""});
    return range_.transact({.writes = std::move(writes)}, [this](const EtcdRange::Outcome&) { handlers_.on_review(); });
  }
  if (queue_.empty() || (!following_ && !store_.fault())) return;
  Job job = std::move(queue_.front());
  queue_.pop_front();
  if (following_) return start(std::move(job));
  job.done({.refusal = unavailable("{}", store_.fault()->reason)});
  range_.wake();
}

void EtcdKeys::start(Job job) {
  const control::WriteKey& request = job.request;
  const std::string key = key_of(request.name);
  EtcdRange::Transaction transaction{.awaited = job.reads ? etcd::starting_with(key) : etcd::only(key)};
  Verdict verdict;
  if (!job.reads) {
    const control::Entry* entry = stored_.find(request.name);
    verdict = check_write(request);
    if (verdict) verdict = check_condition(request, entry != nullptr ? entry->version : Version{});
    transaction.guard = key;
    if (verdict) transaction.writes = {{key, request.value}, {range_.root(), ""}};
  }
  range_.transact(transaction, [this, verdict, job = std::move(job)](const EtcdRange::Outcome& outcome) {
    const bool wrote = !job.reads && verdict.ok();
    const bool may_repeat = outcome.failure && outcome.failure->kind == EtcdCall::Answer::Kind::kFailed && !wrote;
    if (outcome.overtaken || may_repeat || (!outcome.failure && !following_ && !wrote)) {
      queue_.push_front(job);
      return expiry_.no_later_than(job.deadline);
    }
    if (outcome.failure) return job.done({.refusal = etcd_failed(*outcome.failure)});
    if (!following_) return job.done({.refusal = unavailable("etcd failed, or has gone back")});
    if (!verdict) return job.done({.refusal = verdict.error()});
    job.done({.version = job.request.value ? Version{number(stamp_) | outcome.revision} : Version{}});
  });
}

}  // namespace redoubt::sentinel
