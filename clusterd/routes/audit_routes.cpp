#include "clusterd/access/audit.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {

namespace {

Schema audit_entry_schema() {
  using namespace schema;
  return object({{"id", integer()},
                 {"at", integer()},
                 {"actor", text(), "The name of the token."},
                 {"role", schema::role()},
                 {"client", text()},
                 {"method", text()},
                 {"path", text()},
                 {"request", text(), "The request's fields as JSON, shortened."},
                 {"status", integer()}})
      .named("AuditEntry");
}

}  // namespace

void add_audit_routes(RouteTable& routes, Audit& audit) {
  routes.add({.method = "GET",
              .path = "/audit",
              .id = "listAudit",
              .summary = "List the changes made through the API, newest first.",
              .role = Role::kOperator,
              .reply = schema::page(audit_entry_schema()),
              .paged = true,
              .handler = [&audit](const CallPtr& call) -> Outcome {
                audit.list([call](Result<json::array, Problem> entries) {
                  entries ? call->reply_page(entries.take(), "id", PageOrder::kNewestFirst)
                          : call->fail(entries.error());
                });
                return {};
              }});
}

}  // namespace redoubt::clusterd
