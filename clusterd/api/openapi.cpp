#include "clusterd/api/openapi.h"

#include "clusterd/api/json.h"
#include "clusterd/api/route.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/http/server.h"

namespace redoubt::clusterd {

namespace {

using namespace schema;

Schema problem_schema() {
  return object({{"type", text()},
                 {"title", text()},
                 {"status", integer(400, 599)},
                 {"detail", text()},
                 optional("field", text(), "The body field or query parameter at fault.")})
      .named("Problem");
}

json::object content(std::string_view media_type, json::object described) {
  json::object content;
  content[media_type].emplace_object()["schema"] = std::move(described);
  return content;
}

json::array describe_parameters(const Route& route, json::object& components) {
  json::array parameters;
  const auto add = [&](std::string_view place, const Field& field) {
    json::object parameter{{"name", field.name}, {"in", place}, {"required", place == "path"}};
    parameter["schema"] = field.schema.describe(components);
    if (!field.help.empty()) parameter["description"] = field.help;
    parameters.push_back(std::move(parameter));
  };
  for (const std::string_view segment : path_segments(route.path)) {
    if (segment.starts_with('{')) add("path", {segment.substr(1, segment.size() - 2), text()});
  }
  for (const Field& field : route.query) add("query", field);
  if (route.streams) add("header", {"Last-Event-ID", text(), "Resumes a stream after this event."});
  if (route.method != "GET" && !route.local && !route.only_asks) {
    add("header", {"Idempotency-Key", text(), "Repeating a call with the same key gives its first answer again."});
    add("header", {"If-Match", text(), "Refuses the call with 412 unless the resource still has this ETag."});
  }
  return parameters;
}

json::object describe_responses(const Route& route, json::object& components) {
  json::object responses;
  const auto add = [&](const std::string& status, std::string_view description, std::string_view media_type,
                       const Schema& body) {
    json::object& response = responses[status].emplace_object();
    response["description"] = description;
    if (body) response["content"] = content(media_type, body.describe(components));
  };
  add(std::to_string(route.status), http::reason_phrase(route.status), "application/json", route.reply);
  if (route.dry_run && route.status == 200) {
    json::object either;
    either["anyOf"] = json::array{route.reply.describe(components), route.dry_run.describe(components)};
    responses["200"].as_object()["content"] = content("application/json", std::move(either));
  } else if (route.dry_run) {
    add("200", "What a dry run found", "application/json", route.dry_run);
  }
  if (route.streams) {
    responses["200"].at("content").as_object()["text/event-stream"].emplace_object()["schema"] =
        text().describe(components);
  }
  add("default", "A problem", "application/problem+json", problem_schema());
  return responses;
}

json::object describe_operation(const Route& route, json::object& components) {
  json::object operation{{"operationId", route.id}, {"summary", route.summary}, {"x-role", to_string(route.role)}};
  if (route.role == Role::kAnyone) operation["security"] = json::array();
  operation["parameters"] = describe_parameters(route, components);
  if (route.body) {
    json::object& body = operation["requestBody"].emplace_object();
    body["required"] = !route.body.check(json::object(), "");
    body["content"] = content("application/json", route.body.describe(components));
  }
  operation["responses"] = describe_responses(route, components);
  return operation;
}

}  // namespace

json::object describe_api(const RouteTable& routes) {
  json::object schemas;
  json::object paths;
  for (const Route& route : routes.all()) {
    json::value& path = paths.emplace(route.path, json::object()).first->value();
    path.as_object()[to_lower(route.method)] = describe_operation(route, schemas);
  }
  json::object document{{"openapi", "3.1.0"}, {"info", json::object{{"title", "Redoubt"}, {"version", version()}}}};
  document["servers"].emplace_array().emplace_back(json::object{{"url", kApiPrefix}});
  document["security"].emplace_array().emplace_back(json::object{{"bearer", json::array()}});
  document["paths"] = std::move(paths);
  json::object& components = document["components"].emplace_object();
  components["securitySchemes"].emplace_object()["bearer"] = json::object{{"type", "http"}, {"scheme", "bearer"}};
  components["schemas"] = std::move(schemas);
  return document;
}

}  // namespace redoubt::clusterd
