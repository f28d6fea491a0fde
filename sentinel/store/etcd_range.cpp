#include "sentinel/store/etcd_range.h"

#include <boost/json/serialize.hpp>

namespace redoubt::sentinel {
namespace {

using etcd::field;
using etcd::items_of;
using etcd::number_of;

constexpr Millis kCheckPeriod{1000};
constexpr Millis kPauseAfterFailure{50};
constexpr Millis kPauseAfterDenial{500};
constexpr Millis kPatienceWithWatch{1500};
constexpr std::size_t kNamesInList = 1000;

etcd::Json names_in(const etcd::Span& span) {
  etcd::JsonObject range = etcd::range_of(span);
  range["keys_only"] = true;
  return etcd::wrapped("request_range", std::move(range));
}

const etcd::Json& range_in(const etcd::Json& response) { return field(response, "response_range"); }
std::uint64_t revision_in(const etcd::Json& answer) { return number_of(field(field(answer, "header"), "revision")); }

}  // namespace

EtcdRange::EtcdRange(Io& io, const std::vector<std::string>& members, EtcdLogin& login, std::string root,
                     std::size_t values_in_read, Handlers handlers)
    : io_(io),
      members_(members),
      login_(login),
      root_(std::move(root)),
      values_in_read_(values_in_read),
      handlers_(std::move(handlers)),
      call_(io, login),
      watch_(io, [this](const Arrival& arrival) { on_watch(arrival); }) {
  alarm_.soon();
}

std::uint64_t EtcdRange::revision_of(const std::string& key) const {
  const auto found = revisions_.find(key);
  return found != revisions_.end() ? found->second : 0;
}

void EtcdRange::list_again() {
  in_step_ = false;
  watch_.close();
  wake();
}

void EtcdRange::work() {
  if (call_.in_use()) return;
  if (in_step_ && awaited_) {
    if (has_caught_up(*awaited_)) {
      std::exchange(then_, nullptr)(std::exchange(awaited_, std::nullopt)->outcome);
    } else if (io_.now() < awaited_->deadline) {
      return alarm_.at(awaited_->deadline);
    } else {
      list_again();
    }
  }
  if (!in_step_) {
    listing_ = {};
    return list_names(root_);
  }
  handlers_.on_idle();
  if (!call_.in_use() && io_.since(checked_at_) >= kCheckPeriod) transact({}, [](const Outcome&) {});
  if (!call_.in_use()) alarm_.no_later_than(checked_at_ + kCheckPeriod);
}

void EtcdRange::call(const etcd::JsonObject& request, std::function<void(const etcd::Json&)> then) {
  call_.post(member(), "/v3/kv/txn", boost::json::serialize(request),
             [this, then = std::move(then)](const EtcdCall::Answer& answer) {
               if (answer.kind != EtcdCall::Answer::Kind::kDone) return on_failure(answer);
               const etcd::Json json = etcd::parsed(answer.text);
               if (!items_of(field(json, "responses")).empty()) return then(json);
               on_failure({EtcdCall::Answer::Kind::kFailed, "that is not an answer of etcd's"});
             });
}

void EtcdRange::transact(const Transaction& transaction, Then then) {
  std::vector<etcd::Span> spans{etcd::only(root_)};
  if (!transaction.awaited.from.empty()) spans.push_back(transaction.awaited);
  etcd::JsonArray conditions;
  etcd::JsonArray reads;
  if (const std::string& key = transaction.guard; !key.empty()) {
    conditions.push_back(etcd::unchanged_since(key, revision_of(key)));
  }
  for (const etcd::Span& span : spans) reads.push_back(names_in(span));
  etcd::JsonArray success = etcd::requests_for(transaction.writes);
  success.insert(success.end(), reads.begin(), reads.end());
  then_ = std::move(then);
  checked_at_ = io_.now();
  etcd::JsonObject request;
  request["compare"] = std::move(conditions);
  request["success"] = std::move(success);
  request["failure"] = std::move(reads);
  call(request, [this, spans, seen = revision_](const etcd::Json& answer) {
    awaited_ = {{field(answer, "succeeded") != true, revision_in(answer)}, spans, {}, io_.now() + kPatienceWithWatch};
    const std::span<const etcd::Json> parts = items_of(field(answer, "responses"));
    for (const etcd::Json& part : parts.last(std::min(parts.size(), spans.size()))) {
      for (const etcd::Json& each : items_of(field(range_in(part), "kvs"))) {
        const etcd::Pair pair = etcd::pair_in(each);
        awaited_->keys[pair.key] = pair.revision;
      }
    }
    if (revision_in(answer) < seen) list_again();
    work();
  });
}

bool EtcdRange::has_caught_up(const Awaited& awaited) const {
  for (const auto& [key, revision] : awaited.keys) {
    if (revision > revision_) return false;
  }
  // A key that was not there has been deleted, or else was written later.
  for (const etcd::Span& span : awaited.spans) {
    for (auto key = revisions_.lower_bound(span.from); key != revisions_.end() && key->first < span.until; ++key) {
      if (key->second <= awaited.outcome.revision && !awaited.keys.contains(key->first)) return false;
    }
  }
  return true;
}

void EtcdRange::on_failure(const EtcdCall::Answer& answer) {
  using Kind = EtcdCall::Answer::Kind;
  const bool was_listing = !then_ || awaited_;
  awaited_.reset();
  if (answer.kind == Kind::kRefused && !was_listing) {
    paused_until_ = io_.now() + kPauseAfterFailure;
    wake();
  } else {
    if (answer.kind == Kind::kDenied && was_listing) denial_ = answer.text;
    if (std::exchange(failing_, true)) {
      reachable_ = false;
      paused_until_ = io_.now() + (answer.kind == Kind::kDenied ? kPauseAfterDenial : kPauseAfterFailure);
    } else if (answer.kind != Kind::kDenied) {
      io_.warn(fmt::format("etcd member {} of {} failed, for {}: {}", member_ % members_.size() + 1, members_.size(),
                           root_, answer.text));
    }
    ++member_;
    list_again();
  }
  // If it was the listing that failed, the transaction may well have taken effect.
  if (then_) std::exchange(then_, nullptr)({.failure = {{was_listing ? Kind::kFailed : answer.kind, answer.text}}});
}

// Every part of a listing is read at the revision of the first.
void EtcdRange::list_names(const std::string& from) {
  etcd::Json read = names_in({from, etcd::starting_with(root_ + "/").until});
  etcd::JsonObject& range = read.as_object().begin()->value().as_object();
  range["limit"] = std::to_string(kNamesInList);
  range["revision"] = std::to_string(listing_.revision);
  etcd::JsonObject request;
  request["success"].emplace_array().push_back(std::move(read));
  call(request, [this](const etcd::Json& answer) {
    if (listing_.revision == 0) listing_.revision = revision_in(answer);
    const etcd::Json& part = range_in(items_of(field(answer, "responses")).front());
    const std::span<const etcd::Json> found = items_of(field(part, "kvs"));
    for (const etcd::Json& each : found) {
      const etcd::Pair pair = etcd::pair_in(each);
      listing_.keys[pair.key] = pair.revision;
      const bool is_known = pair.revision == revision_of(pair.key) && listing_.revision >= revision_;
      if (!is_known || pair.key == root_) listing_.unread.push_back(pair.key);
    }
    if (field(part, "more") != true || found.empty()) return read_values();
    list_names(etcd::only(listing_.keys.rbegin()->first).until);
  });
}

void EtcdRange::read_values() {
  if (listing_.unread.empty()) return finish_listing();
  etcd::JsonObject request;
  etcd::JsonArray& reads = request["success"].emplace_array();
  for (; reads.size() < values_in_read_ && !listing_.unread.empty(); listing_.unread.pop_back()) {
    reads.push_back(etcd::wrapped("request_range", {{"key", etcd::to_base64(listing_.unread.back())},
                                                    {"revision", std::to_string(listing_.revision)}}));
  }
  call(request, [this](const etcd::Json& answer) {
    for (const etcd::Json& part : items_of(field(answer, "responses"))) {
      for (const etcd::Json& each : items_of(field(range_in(part), "kvs"))) {
        listing_.pairs.push_back(etcd::pair_in(each));
      }
    }
    read_values();
  });
}

void EtcdRange::finish_listing() {
  Listing listing = std::exchange(listing_, {});
  for (const auto& [key, revision] : revisions_) {
    if (!listing.keys.contains(key)) listing.pairs.push_back({key});
  }
  revisions_ = std::move(listing.keys);
  revision_ = listing.revision;
  in_step_ = reachable_ = true;
  failing_ = false;
  denial_.clear();
  checked_at_ = io_.now();
  etcd::JsonObject range = etcd::range_of({root_, etcd::starting_with(root_ + "/").until});
  range["start_revision"] = std::to_string(revision_ + 1);
  watched_.clear();
  watch_.post(member() + "/v3/watch", boost::json::serialize(etcd::wrapped("create_request", std::move(range))), true,
              login_.token);
  handlers_.on_update({std::move(listing.pairs), true});
  if (awaited_ && !has_caught_up(*awaited_)) {
    awaited_.reset();
    std::exchange(then_, nullptr)({.failure = {{EtcdCall::Answer::Kind::kFailed, "it has gone back"}}});
  }
  wake();
}

void EtcdRange::on_watch(const Arrival& arrival) {
  if (const auto* body = std::get_if<Body>(&arrival)) {
    std::size_t end = watched_.size();
    watched_ += body->bytes;
    while (watch_.in_use() && (end = watched_.find('\n', end)) != std::string::npos) {
      const etcd::Json message = etcd::parsed(std::string_view(watched_).substr(0, end));
      watched_.erase(0, std::exchange(end, 0) + 1);
      take_events(message);
    }
  }
  if (watch_.in_use()) return wake();
  paused_until_ = io_.now() + kPauseAfterFailure;
  list_again();
}

void EtcdRange::take_events(const etcd::Json& message) {
  const etcd::Json& result = field(message, "result");
  // A watch that a compaction has overtaken stays open, and says no more.
  if (!result.is_object() || field(result, "canceled") == true) return watch_.close();
  Update update;
  for (const etcd::Json& event : items_of(field(result, "events"))) {
    etcd::Pair& pair = update.pairs.emplace_back(etcd::pair_in(field(event, "kv")));
    revision_ = std::max(revision_, pair.revision);
    if (etcd::text_of(field(event, "type")) == "DELETE") pair.value.reset();
    pair.value ? void(revisions_[pair.key] = pair.revision) : void(revisions_.erase(pair.key));
  }
  if (!update.pairs.empty()) handlers_.on_update(std::move(update));
}

}  // namespace redoubt::sentinel
