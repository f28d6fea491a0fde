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

Schema entry_schema() {
  using namespace schema;
  return object({{"id", integer()},
                 {"at", integer()},
                 {"actor", text(), "The name of the token."},
                 {"role", choice({"viewer", "operator", "admin"})},
                 {"client", text()},
                 {"method", text()},
                 {"path", text()},
                 {"request", text(), "The request's fields as JSON, shortened."},
                 {"status", integer()}})
      .named("AuditEntry");
}

}  // namespace

void Audit::record(const Call& call, int status, std::function<void()> then) {
  const http::Request& request = call.request();
  const std::string path = shortened(request.target.substr(0, request.target.find('?')));
  const std::string fields = call.fields().empty() ? "" : shortened(to_text(without_secrets(call.fields())));
  log::info("audit: {} from {}: {} {} {} answered {}", call.actor().name, request.remote.host, request.method, path,
            fields, status);
  json::array entries;
  entries.push_back(json::object{{"at", count_of(wall_now())},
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

void Audit::add_routes(RouteTable& routes) {
  routes.add({.method = "GET",
              .path = "/audit",
              .id = "listAudit",
              .summary = "List the changes made through the API, newest first.",
              .role = Role::kOperator,
              .reply = schema::page(entry_schema()),
              .paged = true,
              .handler = [this](const CallPtr& call) -> Outcome {
                entries_.refresh([this, call](const Outcome& outcome) {
                  if (!outcome) return call->fail(outcome.error());
                  json::array shown = entries_.items();
                  for (json::value& entry : shown) entry.as_object().erase("nonce");
                  call->reply_page(std::move(shown), "id", PageOrder::kNewestFirst);
                });
                return {};
              }});
}

}  // namespace redoubt::clusterd
