#include "sentinel/store/etcd_store.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "sentinel/messages/codec.h"
#include "sentinel/store/etcd_contents.h"

namespace redoubt::sentinel {

using namespace etcd;

namespace {

constexpr Millis kReadPeriod{1000};  // The watch is only a hint, and may be attached to a member that is cut off.
constexpr Millis kRetryPause{50};
constexpr Seconds kPatienceOfForce{20};
constexpr Seconds kPatienceForPeers{2};

Json write_key(const std::string& key, const std::optional<std::string>& value) {
  return value ? put(key, *value) : wrapped("request_delete_range", {{"key", to_base64(key)}});
}

}  // namespace

// The end of every transaction's answer: all the keys under the prefix, then the values of those that are new.
struct EtcdStore::Reading {
  std::uint64_t revision;
  std::span<const Json> keys;
  std::span<const Json> changed;
};

EtcdStore::EtcdStore(Io& io, Peers& peers, const Options& options, const Saved& saved, OnChange on_change)
    : Store(io, peers, saved.chosen, std::move(on_change)),
      options_(options),
      urls_(options.etcd),
      prefix_(options.etcd_prefix),
      call_(io, [this](const Arrival& arrival) { on_answer(arrival); }),
      watch_(io, [this](const Arrival& arrival) { on_watch(arrival); }),
      alarm_(io, [this] { work(); }),
      upkeep_(io, prefix_, {.url = [this] { return url(); }, .leads = [this] { return rank() == 0U; }}) {
  alarm_.soon();
}

void EtcdStore::submit(Request request, Route, Done done) {
  queue_.push_back({{std::move(request), std::move(done)}, io_.now() + kPatience, {}});
  alarm_.soon();
}

void EtcdStore::found(Topology first) {
  if (first_) return;
  first_ = std::move(first);
  first_->version = Version{1};
  alarm_.soon();
}

void EtcdStore::force(const Edit& edit, Done done) {
  queue_.push_back({{Barrier{}, std::move(done)}, io_.now() + kPatienceOfForce, edit});
  alarm_.soon();
}

std::optional<control::StoreFault> EtcdStore::own_fault() const {
  if (fault_ || upkeep_.refusal().empty()) return fault_;
  return control::StoreFault{control::StoreFault::Kind::kUnwritable,
                             "etcd takes no writes (" + upkeep_.refusal() + ")"};
}

// Changes of the topology go together, and ahead of other keys, which go one at a time. So does a forced change.
void EtcdStore::take_batch() {
  for (auto job = queue_.begin(); job != queue_.end() && batch_.size() < kLargestBatch;) {
    if (std::holds_alternative<control::WriteKey>(job->request) || job->edit) {
      ++job;
    } else {
      batch_.push_back(std::move(*job));
      job = queue_.erase(job);
    }
  }
  if (!batch_.empty() || queue_.empty()) return;
  batch_.push_back(std::move(queue_.front()));
  queue_.pop_front();
}

Verdict EtcdStore::plan_batch(JsonArray& conditions, JsonArray& writes) {
  const Job& first = batch_.front();
  if (fault_ && (!first.edit || fault_->kind != control::StoreFault::Kind::kRolledBack))
    return unavailable("{}", fault_->reason);
  State next = state();
  if (first.edit) next.topology = TRY(first.edit(topology()));
  const auto* write = std::get_if<control::WriteKey>(&first.request);
  if (write == nullptr) conditions.push_back(unchanged_since(prefix_ + "topology", topology_revision_));
  // The other keys are put back first: once the topology is, every sentinel takes what it finds.
  if (fault_ && !repairs_.empty()) {
    writes.push_back(write_key(prefix_ + "keys/" + repairs_.front().name, repairs_.front().value));
    return {};
  }
  for (const Job& job : batch_) outcomes_.push_back(run(next, job.request));
  if (write != nullptr) {
    const std::string key = prefix_ + "keys/" + write->name;
    const control::Entry* entry = state().entries.find(write->name);
    conditions.push_back(unchanged_since(key, entry != nullptr ? revision_of(*entry) : 0));
    if (!outcomes_.front().refusal) writes.push_back(write_key(key, write->value));
  } else if (next.topology.version != topology().version) {
    writes.push_back(put(prefix_ + "topology", encode(next.topology)));
  }
  return {};
}

void EtcdStore::work() {
  if (call_.in_use()) return;
  if (batch_.empty()) take_batch();
  if (!batch_.empty() && io_.now() >= batch_.back().deadline) return refuse(unavailable("etcd did not answer in time"));
  JsonArray conditions;
  JsonArray writes;
  outcomes_.clear();
  if (reachable_ && topology_revision_ == 0 && !ready() && first_) {
    conditions.push_back(unchanged_since(prefix_ + "topology", 0));
    writes.push_back(put(prefix_ + "topology", encode(*first_)));
  } else if (reachable_ && (ready() || fault_) && !batch_.empty()) {
    if (const Verdict planned = plan_batch(conditions, writes); !planned) return refuse(planned.error());
  }
  writing_ = !writes.empty();
  JsonObject keys = range_of(prefix_);
  JsonObject changed = keys;
  keys["keys_only"] = true;
  changed["min_mod_revision"] = std::to_string(revision_ + 1);
  const JsonArray reads{wrapped("request_range", keys), wrapped("request_range", changed)};
  writes.insert(writes.end(), reads.begin(), reads.end());
  dirty_ = false;
  answer_.clear();
  call_.post(url() + "/v3/kv/txn",
             boost::json::serialize(JsonObject{{"compare", conditions}, {"success", writes}, {"failure", reads}}),
             false);
}

void EtcdStore::on_answer(const Arrival& arrival) {
  if (const auto* body = std::get_if<Body>(&arrival)) answer_ += body->bytes;
  const auto* end = std::get_if<net::Disconnect>(&arrival);
  if (end == nullptr) return;
  if (end->cause != net::Disconnect::Cause::kClosed) return on_failure(*end);
  boost::json::error_code malformed;
  const Json answer = boost::json::parse(answer_, malformed);
  const std::span<const Json> parts = items_of(field(answer, "responses"));
  if (parts.size() < 2) return on_failure({net::Disconnect::Cause::kFailed, "that is not an answer of etcd's"});
  const auto keys_in = [](const Json& part) { return items_of(field(field(part, "response_range"), "kvs")); };
  const Reading reading{number_of(field(field(answer, "header"), "revision")), keys_in(parts[parts.size() - 2]),
                        keys_in(parts.back())};
  if (const Status absorbed = absorb(reading); !absorbed) {
    return on_failure({net::Disconnect::Cause::kFailed, absorbed.error().message});
  }
  failure_.clear();
  if (!watch_.in_use()) {
    JsonObject range = range_of(prefix_);
    range["start_revision"] = std::to_string(reading.revision + 1);
    watch_.post(url() + "/v3/watch", boost::json::serialize(wrapped("create_request", range)), true);
  }
  if (!outcomes_.empty() && field(answer, "succeeded") == true) {
    if (revision_ == 0) return refuse(unavailable("etcd has gone back"));
    const auto* write = std::get_if<control::WriteKey>(&batch_.front().request);
    if (write != nullptr && write->value) outcomes_.front().version = entry_version(topology(), revision_);
    finish(std::move(outcomes_));
  }
  const bool waiting = !batch_.empty() || !queue_.empty();
  if (dirty_ || (ready() ? waiting : first_ && topology_revision_ == 0)) return alarm_.soon();
  alarm_.after(waiting ? kRetryPause : kReadPeriod);
}

// Nothing if a value that was left out as old is not the one that was read before.
Result<std::optional<State>> EtcdStore::contents_of(const Reading& reading) {
  const std::string topology_key = prefix_ + "topology";
  const std::string entry_prefix = prefix_ + "keys/";
  std::map<std::string, std::string> values;
  for (const Json& pair : reading.changed) {
    const std::string& value = values[from_base64(text_of(field(pair, "key")))] =
        from_base64(text_of(field(pair, "value")));
    if (revision_ != 0) upkeep_.note_written(value.size());
  }
  std::map<std::string, std::uint64_t> revisions;
  for (const Json& pair : reading.keys) {
    revisions[from_base64(text_of(field(pair, "key")))] = number_of(field(pair, "mod_revision"));
  }
  State stored{.header = {.serial = {0, reading.revision}}};
  const std::uint64_t known_revision = std::exchange(topology_revision_, revisions[topology_key]);
  if (values.contains(topology_key)) {
    // By way of a patch, so that unchanged rows stay shared.
    stored.topology = TRY(patched(topology(), difference(topology(), TRY(decode_topology(values[topology_key])))));
  } else if (topology_revision_ != 0) {
    if (topology_revision_ != known_revision) return std::nullopt;
    stored.topology = topology();
  }
  stored.entries = state().entries;
  for (const control::Entry& entry : state().entries) {
    if (!revisions.contains(entry_prefix + entry.name)) stored.entries.erase(entry.name);
  }
  for (const auto& [key, revision] : revisions) {
    if (!key.starts_with(entry_prefix)) continue;
    const std::string name = key.substr(entry_prefix.size());
    const Version version = entry_version(stored.topology, revision);
    const control::Entry* known = stored.entries.find(name);
    if (values.contains(key)) {
      stored.entries.put({name, std::move(values[key]), version});
    } else if (known == nullptr || revision_of(*known) != revision) {
      return std::nullopt;
    } else if (known->version != version) {
      stored.entries.edit(name)->version = version;
    }
  }
  return stored;
}

bool EtcdStore::was_sent_to(const Topology& fleet) const {
  return std::ranges::any_of(fleet.voters, [&](const Voter& voter) {
    return peers_.is_live(voter.id) || std::ranges::count(options_.peers, voter.address) > 0;
  });
}

Status EtcdStore::absorb(const Reading& reading) {
  // Until this reading is taken, the next one is of every value.
  const std::uint64_t before = revision_;
  Result<std::optional<State>> contents = contents_of(reading);
  revision_ = 0;
  if (!contents) return contents.error();
  reachable_ = contents->has_value() && reading.revision >= before;
  dirty_ = dirty_ || !reachable_;
  if (!reachable_) return {};
  State& stored = **contents;
  if (!ready() && (stored.blank() || !was_sent_to(stored.topology))) {
    fault_.reset();
    if (stored.topology.voters.empty() || io_.since(started_) < kPatienceForPeers) return {};
    fault_ = {
        control::StoreFault::Kind::kOtherFleet,
        fmt::format("the etcd prefix {} holds another fleet, none of whose sentinels (such as {}) is among this one's "
                    "peers: give each fleet its own etcd-prefix",
                    prefix_, to_string(stored.topology.voters.front().address))};
    return {};
  }
  fault_ = ready() ? check_succession(state(), stored, fault_.has_value()) : std::nullopt;
  repairs_.clear();
  if (fault_) {
    std::vector<std::string> revived;
    for (const control::Entry& entry : state().entries.changed_since(stored.entries, revived)) {
      const control::Entry* there = stored.entries.find(entry.name);
      if (there == nullptr || there->value != entry.value)
        repairs_.push_back({.name = entry.name, .value = entry.value});
    }
    for (std::string& name : revived) repairs_.push_back({.name = std::move(name)});
    return {};
  }
  revision_ = reading.revision;
  const Serial& serial = state().header.serial;
  if (stored.topology.version == topology().version && stored.entries == state().entries && revision_ >= serial.count)
    return {};
  stored.header.serial.generation = serial.generation + (revision_ <= serial.count ? 1 : 0);
  stored.header.lineage = {{stored.header.serial.generation, revision_}};
  learn(std::move(stored));
  return {};
}

void EtcdStore::on_failure(const net::Disconnect& why) {
  if (writing_ && is_refusal(why)) {
    upkeep_.note_refused(encode(topology()).size());
    if (!batch_.empty()) return refuse(unavailable("etcd refused the write: {}", why.message));
  }
  if (std::exchange(failure_, why.message).empty()) {
    io_.warn(fmt::format("etcd member {} of {} failed: {}", member_ % urls_.size() + 1, urls_.size(), why.message));
  } else {
    reachable_ = false;
  }
  ++member_;
  watch_.close();
  if (writing_ && !outcomes_.empty() && why.cause != net::Disconnect::Cause::kRefused) {
    refuse(unavailable("etcd failed: {}", why.message));
  }
  alarm_.after(reachable_ ? Millis(0) : kRetryPause);
}

void EtcdStore::refuse(const Refusal& refusal) {
  finish(std::vector(batch_.size(), control::Outcome{.refusal = refusal}));
}

void EtcdStore::finish(std::vector<control::Outcome> outcomes) {
  alarm_.soon();
  const std::vector<Job> jobs = std::exchange(batch_, {});
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].done(outcomes[i]);
}

void EtcdStore::on_watch(const Arrival& arrival) {
  // A watch that a compaction has overtaken stays open, and says no more.
  const auto* body = std::get_if<Body>(&arrival);
  if (body != nullptr && body->bytes.find("\"canceled\"") != std::string::npos) watch_.close();
  dirty_ = true;
  alarm_.no_later_than(io_.now() + (watch_.in_use() ? Millis(0) : kRetryPause));
}

}  // namespace redoubt::sentinel
