#include "clusterd/gateway/gateway.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/url/parse.hpp>

#include "clusterd/access/access.h"
#include "clusterd/access/audit.h"
#include "clusterd/api/call.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/gateway/idempotency.h"
#include "common/base/log.h"
#include "common/base/split.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kDeepestNesting = 16;

Result<json::object, Problem> read_body(const Route& route, std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  json::value body = json::object();
  if (!trim(text).empty()) {
    boost::system::error_code failure;
    body = json::parse(text, failure, {}, {.max_depth = kDeepestNesting});
    if (failure == json::error::too_deep) {
      return Problem{400, fmt::format("JSON may nest at most {} levels deep.", kDeepestNesting)};
    }
    if (failure) return Problem{400, fmt::format("The body is not valid JSON: {}.", failure.message())};
  }
  TRY((route.body ? route.body : schema::object({})).check(body, ""));
  return std::move(body.as_object());
}

Outcome add_field(json::object& fields, std::string_view name, const json::value& value) {
  if (fields.emplace(name, value).first->value() == value) return {};
  return invalid(std::string(name), fmt::format("{} is given twice, with different values.", name));
}

Result<json::object, Problem> read_fields(const Route& route, const Target& target, const std::string& body) {
  json::object query;
  for (const auto& [name, text] : target.query) {
    const auto field = std::ranges::find(route.query, name, &Field::name);
    if (field == route.query.end()) return Problem{400, fmt::format("This route has no parameter {}.", name), name};
    TRY(add_field(query, name, TRY(field->schema.read(text, name))));
  }
  json::object fields = TRY(read_body(route, body));
  for (const auto& parameter : query) TRY(add_field(fields, parameter.key(), parameter.value()));
  return fields;
}

bool changes_something(const Call& call) {
  return call.route().method != "GET" && !call.route().local && !call.route().only_asks && !call.dry_run();
}

std::optional<std::string_view> idempotency_key(const Call& call) {
  return changes_something(call) ? http::find_header(call.request().headers, "Idempotency-Key") : std::nullopt;
}

}  // namespace

Result<Target, Problem> parse_target(std::string_view text) {
  const auto url = boost::urls::parse_origin_form(text);
  if (!url) return Problem{400, "The path or query is not validly encoded."};
  Target target;
  for (std::string segment : url->segments()) target.segments.push_back(std::move(segment));
  for (const boost::urls::param& parameter : url->params()) {
    if (!parameter.key.empty()) target.query.emplace_back(parameter.key, parameter.value);
  }
  return target;
}

http::Response wrong_method(const std::vector<std::string_view>& methods) {
  const std::string allowed = fmt::to_string(fmt::join(methods, ", "));
  http::Response response = to_response({405, fmt::format("This path takes {}.", allowed)});
  response.headers.emplace_back("Allow", allowed);
  return response;
}

bool is_api_target(std::string_view text) {
  return text.starts_with(kApiPrefix) &&
         (text.size() == kApiPrefix.size() || text[kApiPrefix.size()] == '/' || text[kApiPrefix.size()] == '?');
}

void Gateway::serve(http::Request request, const std::shared_ptr<http::Responder>& responder) {
  const auto held = std::make_shared<http::Request>(std::move(request));
  access_.identify(*held, [this, held, responder](Result<Actor, Problem> actor) {
    const Outcome outcome = actor ? dispatch(std::move(*held), actor.take(), responder) : Outcome(actor.error());
    if (!outcome) responder->respond(to_response(outcome.error()));
  });
}

Outcome Gateway::dispatch(http::Request request, Actor actor, const std::shared_ptr<http::Responder>& responder) {
  Target target = TRY(parse_target(request.target));
  target.segments.erase(target.segments.begin(), target.segments.begin() + std::ssize(path_segments(kApiPrefix)));
  RouteTable::Match match = routes_.match(request.method == "HEAD" ? "GET" : request.method, target.segments);
  if (match.route == nullptr) {
    if (match.other_methods.empty()) return not_found("There is no such route. /api/v1/openapi.json lists them.");
    responder->respond(wrong_method(match.other_methods));
    return {};
  }
  const Route& route = *match.route;
  if (actor.role < route.role) {
    log::warn("audit: {} from {} was refused {} {}", actor.name, request.remote.host, route.method, route.path);
    return Problem{403, fmt::format("This needs the {} role, and the token {} has the {} role.", to_string(route.role),
                                    actor.name, to_string(actor.role))};
  }
  json::object fields = TRY(read_fields(route, target, request.body));
  if (!route.local && (!fleet_.known() || (fleet_.stale() && route.method != "GET"))) {
    return unavailable(
        fmt::format("The sentinels have no quorum: {}.", fleet_.stale_reason().value_or("none has formed")));
  }

  const auto holds_key = std::make_shared<bool>(false);
  const auto call = std::make_shared<Call>(
      route, Call::Input{std::move(request), std::move(actor), std::move(match.parameters), std::move(fields)},
      responder, [this, holds_key](Call& answered, http::Response response) {
        finish(answered, std::move(response), *holds_key);
      });
  if (const std::optional<std::string_view> key = idempotency_key(*call)) {
    idempotency_.claim(call, *key, [this, call, holds_key] {
      *holds_key = true;
      run(call);
    });
  } else {
    run(call);
  }
  return {};
}

void Gateway::run(const CallPtr& call) const {
  const Outcome matched = call->route().local ? Outcome() : check_if_match(fleet_, *call);
  call->settle(matched ? call->route().handler(call) : matched);
}

void Gateway::finish(Call& call, http::Response response, bool holds_key) {
  const std::string_view method = call.route().method;
  const bool shows_resource = method == "GET" || (method == "PATCH" && !call.dry_run());
  const bool ran = holds_key || !idempotency_key(call);
  if (ran && response.status == 200 && shows_resource && !call.route().local) {
    if (std::string tag = etag_of(fleet_, call); !tag.empty()) response.headers.emplace_back("ETag", std::move(tag));
  }
  // A 5xx may follow a change that was made, or partly made.
  const bool audited = ran && changes_something(call) && (response.status < 300 || response.status >= 500);
  const auto steps_left = std::make_shared<int>(1 + int{audited} + int{holds_key});
  const auto kept = std::make_shared<http::Response>(std::move(response));
  const auto step_done = [steps_left, kept, responder = call.responder()] {
    if (--*steps_left == 0) responder->respond(std::move(*kept));
  };
  if (audited) audit_.record(call, kept->status, step_done);
  if (holds_key) idempotency_.complete(call, *idempotency_key(call), *kept, step_done);
  step_done();
}

}  // namespace redoubt::clusterd
