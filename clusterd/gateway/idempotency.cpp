#include "clusterd/gateway/idempotency.h"

#include <algorithm>

#include "clusterd/api/call.h"
#include "common/base/crypto.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kKept = 256;
constexpr Millis kKeptFor = std::chrono::hours(24);
constexpr Millis kAbandonedAfter = std::chrono::minutes(2);  // Longer than any call, so its daemon has died.

std::string record_id(const Call& call, std::string_view key) {
  return sha256_hex(fmt::format("{} {}", call.actor().name, key));
}

std::string fingerprint(const Call& call) {
  return sha256_hex(fmt::format("{} {} {}", call.request().method, call.request().target, to_text(call.fields())));
}

json::value* find_record(json::array& records, const std::string& id) {
  return std::ranges::find_if(records, [&](const json::value& record) { return record.at("id").as_string() == id; });
}

void drop_expired(json::array& records, UnixMillis now) {
  const auto expired = [&](const json::value& record) {
    const Millis age = now - unix_millis(record.at("at").as_int64());
    return age > (record.as_object().contains("status") ? kKeptFor : kAbandonedAfter);
  };
  records.erase(std::remove_if(records.begin(), records.end(), expired), records.end());
}

http::Response answer_from(const json::object& record, const Call& call) {
  if (record.at("request").as_string() != fingerprint(call)) {
    return to_response(invalid("Idempotency-Key", "This Idempotency-Key was used for a different request."));
  }
  if (!record.contains("status")) return to_response(conflict("A call with this Idempotency-Key is still running."));
  if (call.route().secret_reply) {
    return to_response(conflict("The call with this Idempotency-Key succeeded, and its secret cannot be shown again."));
  }
  http::Response response{static_cast<int>(record.at("status").as_int64()),
                          {{"Idempotent-Replayed", "true"}},
                          std::string(record.at("body").as_string())};
  for (const auto& header : record.at("headers").as_object()) {
    response.headers.emplace_back(header.key(), header.value().as_string());
  }
  return response;
}

}  // namespace

void Idempotency::claim(const CallPtr& call, std::string_view key, std::function<void()> run) {
  if (key.empty() || key.size() > 255) {
    return call->fail({400, "An Idempotency-Key has 1 to 255 characters.", "Idempotency-Key"});
  }
  const auto earlier = std::make_shared<std::optional<http::Response>>();
  const auto edit = [this, call, earlier, id = record_id(*call, key)](json::array& records) -> Outcome {
    earlier->reset();
    drop_expired(records, clock_.wall());
    if (const json::value* record = find_record(records, id); record != records.end()) {
      *earlier = answer_from(record->as_object(), *call);
      return {};
    }
    keep_newest(records, kKept - 1);
    records.push_back(json::object{{"id", id}, {"request", fingerprint(*call)}, {"at", count_of(clock_.wall())}});
    return {};
  };
  records_.update(edit, [call, earlier, run = std::move(run)](const Outcome& outcome) {
    if (!outcome) return call->fail(outcome.error());
    if (*earlier) return call->respond(**earlier);
    run();
  });
}

void Idempotency::complete(const Call& call, std::string_view key, const http::Response& response,
                           std::function<void()> then) {
  const auto edit = [response, secret = call.route().secret_reply,
                     id = record_id(call, key)](json::array& records) -> Outcome {
    json::value* found = find_record(records, id);
    if (found == records.end()) return {};
    if (response.status >= 300) {
      records.erase(found);
      return {};
    }
    json::object& record = found->as_object();
    record["status"] = response.status;
    record["body"] = secret ? "" : response.body;
    json::object& headers = record["headers"].emplace_object();
    for (const auto& [name, value] : response.headers) headers[name] = value;
    keep_newest(records, kKept);
    return {};
  };
  records_.update(edit, [then = std::move(then)](const Outcome&) { then(); });
}

}  // namespace redoubt::clusterd
