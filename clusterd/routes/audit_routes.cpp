#include <boost/json/parse.hpp>

#include "clusterd/history/history_calls.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {

namespace {

Schema audit_entry_schema() {
  using namespace schema;
  return with_repeats(object({{"id", integer()},
                              {"at", integer()},
                              {"actor", text(), "The name of the token."},
                              {"role", schema::role()},
                              {"client", text()},
                              {"method", text()},
                              {"path", text()},
                              {"request", text(), "The request's fields as JSON, shortened."},
                              {"status", integer()},
                              optional("kind", text(), "The route's operationId. Entries of release 0.1.0 have none."),
                              optional("groups", array(text()), "The groups that the call named.")}))
      .named("AuditEntry");
}

Result<json::object> audit_entry_json(const history::Entry& entry) {
  boost::system::error_code failure;
  json::value call = json::parse(entry.record, failure);
  if (!call.is_object()) return error("it is damaged");
  json::object& shown = call.get_object();
  shown["id"] = entry.id;
  shown["at"] = count_of(entry.at);
  add_repeats(shown, entry);
  return std::move(shown);
}

Outcome list_audit(const RouteTable& routes, const Context& context, const CallPtr& call) {
  HistoryQuery query = TRY(read_history_query(*call, history::Log::kAudit));
  if (query.filter.kind && std::ranges::count(routes.all(), *query.filter.kind, &Route::id) == 0) {
    return invalid("kind", "kind must be the operationId of a route, such as createGroup.");
  }
  context.history.search(std::move(query),
                         [call](const HistoryAnswer& answer) { reply_history(*call, answer, audit_entry_json); });
  return {};
}

}  // namespace

void add_audit_routes(RouteTable& routes, const Context& context) {
  routes.add({.method = "GET",
              .path = "/audit",
              .id = "listAudit",
              .summary = "List the changes made through the API, newest first.",
              .role = Role::kOperator,
              .query = history_filters({"kind", schema::text(), "Only calls of the route with this operationId."}),
              .reply = history_page(audit_entry_schema()),
              .paged = true,
              .handler = [&](const CallPtr& call) { return list_audit(routes, context, call); }});
}

}  // namespace redoubt::clusterd
