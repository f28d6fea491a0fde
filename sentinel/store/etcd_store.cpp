#include "sentinel/store/etcd_store.h"

#include <openssl/evp.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "common/base/text.h"
#include "sentinel/core/codec.h"

namespace redoubt::sentinel {
namespace {

using Json = boost::json::value;
using JsonArray = boost::json::array;
using JsonObject = boost::json::object;

constexpr Millis kReadPeriod{1000};  // The watch is only a hint, and may be attached to a member that is cut off.
constexpr Millis kRetryPause{50};
constexpr std::size_t kLargestBatch = 256;

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  bytes.resize(static_cast<std::size_t>(std::max(0, size - padding)));
  return bytes;
}

// The gateway leaves out fields that are empty, false or 0, and spells numbers as strings.
const Json& field(const Json& object, std::string_view name) {
  static const Json absent;
  const Json* found = object.is_object() ? object.get_object().if_contains(name) : nullptr;
  return found != nullptr ? *found : absent;
}

std::string_view text_of(const Json& value) { return value.is_string() ? std::string_view(value.get_string()) : ""; }
std::uint64_t number_of(const Json& value) {
  return static_cast<std::uint64_t>(parse_integer(text_of(value)).value_or(0));
}

std::span<const Json> items_of(const Json& value) {
  if (!value.is_array()) return {};
  return {value.get_array().data(), value.get_array().size()};
}

JsonObject range_of(std::string prefix) {
  JsonObject range{{"key", to_base64(prefix)}};
  ++prefix.back();
  range["range_end"] = to_base64(prefix);
  return range;
}

Json wrapped(std::string_view name, JsonObject body) {
  JsonObject outer;
  outer[name] = std::move(body);
  return outer;
}

Json unchanged_since(const std::string& key, std::uint64_t revision) {
  return JsonObject{{"key", to_base64(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}};
}

Json put(const std::string& key, std::string_view value) {
  return wrapped("request_put", {{"key", to_base64(key)}, {"value", to_base64(value)}});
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
      urls_(options.etcd),
      prefix_(options.etcd_prefix),
      call_(io, [this](const Arrival& arrival) { on_answer(arrival); }),
      watch_(io, [this](const Arrival& arrival) { on_watch(arrival); }),
      alarm_(io, [this] { work(); }) {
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

void EtcdStore::force(const std::function<void(Topology&)>& edit, Done done) {
  submit(Barrier{}, Route::kDirect, std::move(done));
  queue_.back().edit = edit;
}

// Changes of the topology go together, and ahead of other keys, which go one at a time.
void EtcdStore::take_batch() {
  for (auto job = queue_.begin(); job != queue_.end() && batch_.size() < kLargestBatch;) {
    if (std::holds_alternative<control::WriteKey>(job->request)) {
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

void EtcdStore::work() {
  if (call_.in_use()) return;
  if (batch_.empty()) take_batch();
  if (!batch_.empty() && io_.now() >= batch_.back().deadline) {
    return finish(std::vector(batch_.size(), control::Outcome{.refusal = unavailable("etcd did not answer in time")}));
  }
  const std::string topology_key = prefix_ + "topology";
  JsonArray conditions;
  JsonArray writes;
  outcomes_.clear();
  if (revision_ != 0 && topology_revision_ == 0 && !ready() && first_) {
    conditions.push_back(unchanged_since(topology_key, 0));
    writes.push_back(put(topology_key, encode(*first_)));
  } else if (reachable_ && ready() && !batch_.empty()) {
    State next = state();
    for (const Job& job : batch_) {
      if (job.edit) job.edit(next.topology);
      outcomes_.push_back(execute(next, job.request, io_.wall()));
    }
    if (const auto* write = std::get_if<control::WriteKey>(&batch_.front().request)) {
      const std::string key = prefix_ + "keys/" + write->name;
      const control::Entry* entry = state().entries.find(write->name);
      conditions.push_back(unchanged_since(key, entry != nullptr ? number(entry->version) : 0));
      if (!outcomes_.front().refusal) {
        writes.push_back(write->value ? put(key, *write->value)
                                      : wrapped("request_delete_range", {{"key", to_base64(key)}}));
      }
    } else {
      conditions.push_back(unchanged_since(topology_key, topology_revision_));
      if (next.topology.version != topology().version) writes.push_back(put(topology_key, encode(next.topology)));
    }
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
    const auto* write = std::get_if<control::WriteKey>(&batch_.front().request);
    if (write != nullptr && write->value) outcomes_.front().version = Version{revision_};
    finish(std::move(outcomes_));
  }
  const bool waiting = !batch_.empty() || !queue_.empty();
  if (dirty_ || (ready() ? waiting : first_.has_value())) return alarm_.soon();
  alarm_.after(waiting ? kRetryPause : kReadPeriod);
}

Status EtcdStore::absorb(const Reading& reading) {
  const std::string topology_key = prefix_ + "topology";
  const std::string entry_prefix = prefix_ + "keys/";
  State next{.header = {.serial = {0, reading.revision}}, .topology = topology()};
  std::uint64_t topology_revision = 0;
  std::set<std::string> present;
  for (const Json& pair : reading.keys) {
    std::string key = from_base64(text_of(field(pair, "key")));
    if (key == topology_key) topology_revision = number_of(field(pair, "mod_revision"));
    present.insert(std::move(key));
  }
  next.entries = state().entries;
  for (const control::Entry& entry : state().entries) {
    if (!present.contains(entry_prefix + entry.name)) next.entries.erase(entry.name);
  }
  for (const Json& pair : reading.changed) {
    const std::string key = from_base64(text_of(field(pair, "key")));
    std::string value = from_base64(text_of(field(pair, "value")));
    if (key == topology_key) {
      // By way of a patch, so that unchanged rows stay shared.
      next.topology = TRY(patched(topology(), difference(topology(), TRY(decode_topology(value)))));
    } else if (key.starts_with(entry_prefix)) {
      next.entries.put(
          {key.substr(entry_prefix.size()), std::move(value), Version{number_of(field(pair, "mod_revision"))}});
    }
  }
  if (ready() && (topology_revision == 0 || next.topology.fleet != topology().fleet ||
                  reading.revision < state().header.serial.count)) {
    return error("it has lost this fleet's topology, or gone back in time");
  }
  revision_ = topology_revision == 0 ? 1 : reading.revision;
  topology_revision_ = topology_revision;
  reachable_ = true;
  next.header.lineage = {{.round = reading.revision}};
  if (next.topology.version != topology().version || (ready() && next.entries != state().entries))
    learn(std::move(next));
  return {};
}

void EtcdStore::on_failure(const net::Disconnect& why) {
  if (std::exchange(failure_, why.message).empty()) {
    io_.warn(fmt::format("etcd member {} of {} failed: {}", member_ % urls_.size() + 1, urls_.size(), why.message));
  } else {
    reachable_ = false;
  }
  ++member_;
  watch_.close();
  if (writing_ && !outcomes_.empty() && why.cause != net::Disconnect::Cause::kRefused) {
    finish(std::vector(batch_.size(), control::Outcome{.refusal = unavailable("etcd failed: {}", why.message)}));
  }
  alarm_.after(reachable_ ? Millis(0) : kRetryPause);
}

void EtcdStore::finish(std::vector<control::Outcome> outcomes) {
  alarm_.soon();
  const std::vector<Job> jobs = std::exchange(batch_, {});
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].done(outcomes[i]);
}

void EtcdStore::on_watch(const Arrival& arrival) {
  dirty_ = true;
  alarm_.no_later_than(io_.now() + (std::holds_alternative<Body>(arrival) ? Millis(0) : kRetryPause));
}

}  // namespace redoubt::sentinel
