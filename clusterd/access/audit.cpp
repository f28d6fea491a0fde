#include "clusterd/access/audit.h"

#include <algorithm>

#include "clusterd/access/secrets.h"
#include "clusterd/api/call.h"
#include "common/base/log.h"
#include "common/base/random.h"

namespace redoubt::clusterd {

namespace {

std::string shortened(const std::string& text) {
  constexpr std::size_t kLongest = 300;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

json::value without_secrets(json::value value) {
  if (!value.is_object()) return value;
  for (auto& member : value.get_object()) {
    member.value() = names_a_secret(member.key()) ? json::value("(hidden)") : without_secrets(member.value());
  }
  return value;
}

// The nonce keeps a write whose outcome was unknown from being recorded twice.
void append_once(json::array& entries, json::value entry) {
  if (std::ranges::any_of(entries, [&](const json::value& old) { return old.at("nonce") == entry.at("nonce"); }))
    return;
  entry.as_object()["id"] = entries.empty() ? 1 : entries.back().at("id").as_int64() + 1;
  entries.push_back(std::move(entry));
}

}  // namespace

void Audit::record(const Call& call, int status, std::function<void()> then) {
  const http::Request& request = call.request();
  const std::string path = shortened(request.target.substr(0, request.target.find('?')));
  const std::string fields = call.fields().empty() ? "" : shortened(to_text(without_secrets(call.fields())));
  log::info("audit: {} from {}: {} {} {} answered {}", call.actor().name, request.remote.host, request.method, path,
            fields, status);
  json::array entries;
  entries.push_back(json::object{{"at", count_of(clock_.wall())},
                                 {"actor", call.actor().name},
                                 {"role", to_string(call.actor().role)},
                                 {"client", request.remote.host},
                                 {"method", request.method},
                                 {"path", path},
                                 {"request", fields},
                                 {"status", status},
                                 {"nonce", random_hex(12)}});
  store(entries, std::move(then));
}

void Audit::store(const json::array& entries, std::function<void()> then) {
  const auto append = [entries](json::array& stored) -> Outcome {
    for (const json::value& entry : entries) append_once(stored, entry);
    keep_newest(stored, kKept);
    return {};
  };
  entries_.update(append, [this, entries, then = std::move(then)](const Outcome& outcome) {
    if (!outcome) {
      unstored_.insert(unstored_.end(), entries.begin(), entries.end());
      keep_newest(unstored_, kKept);
      retry_.after(Seconds(1), [this] { store(std::exchange(unstored_, {}), [] {}); });
    }
    then();
  });
}

void Audit::list(std::function<void(Result<json::array, Problem>)> done) {
  entries_.refresh([this, done = std::move(done)](const Outcome& outcome) {
    if (!outcome) return done(outcome.error());
    json::array shown = entries_.items();
    for (json::value& entry : shown) entry.as_object().erase("nonce");
    done(std::move(shown));
  });
}

}  // namespace redoubt::clusterd
