#include "clusterd/api/problem.h"

#include "clusterd/api/json.h"
#include "common/http/server.h"

namespace redoubt::clusterd {

http::Response to_response(const Problem& problem) {
  json::object body{{"type", "about:blank"},
                    {"title", http::reason_phrase(problem.status)},
                    {"status", problem.status},
                    {"detail", printable(problem.detail)}};
  if (!problem.field.empty()) body["field"] = printable(problem.field);
  http::Response response{problem.status, {{"Content-Type", "application/problem+json"}}, to_text(std::move(body))};
  if (problem.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace redoubt::clusterd
