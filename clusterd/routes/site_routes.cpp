#include "clusterd/routes/site_routes.h"

#include <algorithm>
#include <utility>

#include "clusterd/access/access.h"
#include "clusterd/gateway/gateway.h"
#include "clusterd/health/role_checks.h"
#include "clusterd/routes/context.h"
#include "clusterd/ui/assets.h"
#include "common/http/exposition.h"

namespace redoubt::clusterd {

namespace {

http::Response check_response(bool yes, std::string_view otherwise) {
  return {
      yes ? 200 : 503, {{"Content-Type", "text/plain; charset=utf-8"}}, fmt::format("{}\n", yes ? "ok" : otherwise)};
}

Status recorded_role_of(const Context& context, const std::string& id, bool primary) {
  const Result<NodePlace, Problem> place = context.node(id);
  return place ? check_recorded_role(*place->group, *place->node, primary) : error("no such node");
}

Status role_of(const Context& context, const std::string& id, bool primary, const control::NodeStatus* status) {
  const Result<NodePlace, Problem> place = context.node(id);
  if (!place) return error("no such node");
  const GroupReport report = report_group(context.state(), *place->group);
  return check_role(report, report.of(place->node->id), primary, status);
}

void serve_role_check(const Context& context, const std::string& id, bool primary,
                      const std::shared_ptr<http::Responder>& responder) {
  constexpr Seconds kLongestWatch{3};
  const auto unanswered = std::make_shared<std::shared_ptr<http::Responder>>(responder);
  const auto answer = [&context, id, primary, unanswered](const control::NodeStatus* status) {
    if (*unanswered == nullptr) return;
    const Status fit = role_of(context, id, primary, status);
    std::exchange(*unanswered, nullptr)
        ->respond(check_response(static_cast<bool>(fit), fit ? "" : fit.error().message));
  };
  // A silent primary is replaced long before a probe of it gives up.
  context.fleet.await(
      [&context, id, primary, unanswered] { return *unanswered == nullptr || !recorded_role_of(context, id, primary); },
      kLongestWatch,
      [answer](bool settled) {
        if (settled) answer(nullptr);
      });
  if (*unanswered == nullptr) return;
  context.links.probe(context.node(id)->node->address,
                      [answer](const Result<control::NodeStatus>& status) { answer(status ? &*status : nullptr); });
}

http::Response ui_file(const Target& target) {
  std::string path;
  for (const std::string& segment : target.segments) path += "/" + segment;
  const std::span<const UiAsset> assets = ui_assets();
  auto asset = std::ranges::find(assets, path, &UiAsset::path);
  const bool hashed = path.starts_with("/assets/");
  // The UI's own router knows every other path.
  if (asset == assets.end() && !hashed && !path.starts_with("/api/")) {
    asset = std::ranges::find(assets, "/index.html", &UiAsset::path);
  }
  if (asset == assets.end()) return to_response(not_found("There is nothing at this path."));
  return {200,
          {{"Content-Type", std::string(asset->content_type)},
           {"Cache-Control", hashed ? "public, max-age=31536000, immutable" : "no-cache"}},
          std::string(asset->bytes)};
}

void serve_public(const Context& context, const Target& target, const std::shared_ptr<http::Responder>& responder) {
  const std::vector<std::string>& path = target.segments;
  if (path == std::vector<std::string>{"readyz"})
    return responder->respond(check_response(!context.fleet.stale(), "no quorum"));
  if (path.empty() || path[0] != "healthz") return responder->respond(ui_file(target));
  if (path.size() == 1) return responder->respond(check_response(true, ""));
  if (path.size() == 3 && (path[1] == "primary" || path[1] == "replica")) {
    return serve_role_check(context, path[2], path[1] == "primary", responder);
  }
  responder->respond(
      to_response(not_found("The checks are /healthz, /healthz/primary/NODE and /healthz/replica/NODE.")));
}

}  // namespace

void serve_site(const Context& context, Access& access, const std::function<DaemonCounters()>& counters,
                const http::Request& request, const std::shared_ptr<http::Responder>& responder) {
  // HAProxy's checks use OPTIONS unless told otherwise.
  if (request.method != "GET" && request.method != "HEAD" && request.method != "OPTIONS") {
    return responder->respond(wrong_method({"GET", "HEAD", "OPTIONS"}));
  }
  const Result<Target, Problem> target = parse_target(request.target);
  if (!target) return responder->respond(to_response(target.error()));
  if (target->segments != std::vector<std::string>{"metrics"}) return serve_public(context, *target, responder);
  access.identify(request, [&context, counters, responder](const Result<Actor, Problem>& actor) {
    if (!actor) return responder->respond(to_response(actor.error()));
    responder->respond({200,
                        {{"Content-Type", std::string(http::kExpositionType)}},
                        render_metrics(context.state(), counters(), context.loop.wall())});
  });
}

void add_common_headers(http::Response& response) {
  response.headers.insert(response.headers.end(),
                          {{"Content-Security-Policy",
                            "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
                            "form-action 'self'; frame-ancestors 'none'"},
                           {"X-Content-Type-Options", "nosniff"},
                           {"Referrer-Policy", "no-referrer"}});
  if (!http::find_header(response.headers, "Cache-Control")) response.headers.emplace_back("Cache-Control", "no-store");
}

}  // namespace redoubt::clusterd
