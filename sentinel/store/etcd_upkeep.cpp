#include "sentinel/store/etcd_upkeep.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <charconv>

#include "sentinel/store/etcd_gateway.h"

namespace redoubt::sentinel {

using namespace etcd;

namespace {

constexpr Millis kPeriod{2000};
constexpr Millis kAfterRefusal{100};
constexpr std::uint64_t kMegabyte = 1024 * 1024;
constexpr std::uint64_t kDefaultQuota = 2048 * kMegabyte;
constexpr std::uint64_t kLongestHistory = 16 * kMegabyte;

std::uint64_t quota_in(std::string_view metrics) {
  constexpr std::string_view kName = "\netcd_server_quota_backend_bytes ";
  const std::size_t at = metrics.find(kName);
  double quota = 0;
  if (at != std::string_view::npos)
    std::from_chars(metrics.data() + at + kName.size(), metrics.data() + metrics.size(), quota);
  return quota >= 1 && quota < 1e18 ? static_cast<std::uint64_t>(quota) : kDefaultQuota;
}

}  // namespace

bool should_compact(std::uint64_t bytes_in_use, std::uint64_t live_bytes, std::uint64_t quota, bool shared) {
  return bytes_in_use > quota / 2 || (!shared && bytes_in_use > 2 * live_bytes + std::min(quota / 8, kLongestHistory));
}

EtcdUpkeep::EtcdUpkeep(Io& io, EtcdLogin& login, std::string prefix, Handlers handlers)
    : io_(io), prefix_(std::move(prefix)), handlers_(std::move(handlers)), call_(io, login), alarm_(io, [this] {
        try_a_write();
      }) {
  alarm_.soon();
}

void EtcdUpkeep::note_written(std::size_t bytes) {
  written_ += bytes;
  if (is_due()) alarm_.soon();
}

void EtcdUpkeep::note_refused(std::size_t bytes) {
  trial_bytes_ = bytes;
  alarm_.no_later_than(io_.now() + kAfterRefusal);
}

bool EtcdUpkeep::is_due() const {
  return (!quota_ || written_ >= std::min(*quota_ / 32, kMegabyte)) && handlers_.leads();
}

void EtcdUpkeep::call(std::string_view path, std::string body, EtcdCall::Then then) {
  call_.post(handlers_.url(), path, std::move(body), [this, then = std::move(then)](const Answer& answer) {
    then(answer);
    alarm_.no_later_than(io_.now() + kPeriod);
  });
}

// etcd weighs a transaction by the writes that it might make. This one's condition never holds, so it leaves no trace.
void EtcdUpkeep::try_a_write() {
  if (call_.in_use()) return;
  const std::string key = prefix_ + "topology";
  const JsonObject never{{"key", to_base64(key)}, {"target", "VERSION"}, {"result", "LESS"}, {"version", "0"}};
  JsonArray conditions;
  conditions.push_back(never);
  const JsonArray writes = requests_for(std::vector<Write>{{prefix_ + "trial", std::string(trial_bytes_, ' ')}});
  call("/v3/kv/txn", boost::json::serialize(JsonObject{{"compare", conditions}, {"success", writes}}),
       [this](const Answer& answer) {
         if (answer.kind == Answer::Kind::kRefused || answer.kind == Answer::Kind::kDenied) refusal_ = answer.text;
         if (answer.kind != Answer::Kind::kDone) return;
         refusal_.clear();
         trial_bytes_ = 0;
         if (is_due()) read_quota();
       });
}

// Only the metrics tell it.
void EtcdUpkeep::read_quota() {
  call("/metrics", "", [this](const Answer& metrics) {
    quota_ = quota_in(metrics.text);
    if (is_due()) measure();
  });
}

void EtcdUpkeep::measure() {
  written_ = 0;
  call("/v3/maintenance/status", "{}", [this](const Answer& answer) {
    const std::uint64_t bytes_in_use = number_of(field(parsed(answer.text), "dbSizeInUse"));
    if (should_compact(bytes_in_use, handlers_.live_bytes(), *quota_, false)) count_keys(bytes_in_use);
  });
}

void EtcdUpkeep::count_keys(std::uint64_t bytes_in_use) {
  const std::string lowest = to_base64(std::string(1, '\0'));
  JsonObject own = range_of(starting_with(prefix_));
  own["count_only"] = true;
  const JsonArray reads{wrapped("request_range", own),
                        wrapped("request_range", {{"key", lowest}, {"range_end", lowest}, {"count_only", true}})};
  JsonObject request;
  request["success"] = reads;
  call("/v3/kv/txn", boost::json::serialize(request), [this, bytes_in_use](const Answer& counted) {
    const Json answer = parsed(counted.text);
    const std::span<const Json> parts = items_of(field(answer, "responses"));
    if (parts.size() != 2) return;  // An etcd that hides other keys from this client is for its owner to compact.
    const auto count = [](const Json& part) { return number_of(field(field(part, "response_range"), "count")); };
    if (!should_compact(bytes_in_use, handlers_.live_bytes(), *quota_, count(parts[0]) != count(parts[1]))) return;
    const std::uint64_t revision = number_of(field(field(answer, "header"), "revision"));
    call("/v3/kv/compaction", fmt::format(R"({{"revision":"{}"}})", revision), [this, revision](const Answer& end) {
      if (end.kind == Answer::Kind::kDone) io_.inform(fmt::format("Compacted etcd up to revision {}", revision));
    });
  });
}

}  // namespace redoubt::sentinel
