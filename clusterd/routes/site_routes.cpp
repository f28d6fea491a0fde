#include "clusterd/routes/site_routes.h"

#include <algorithm>

#include "clusterd/access/access.h"
#include "clusterd/gateway/gateway.h"
#include "clusterd/routes/context.h"
#include "clusterd/ui/assets.h"

namespace redoubt::clusterd {

namespace {

http::Response check_response(bool yes, std::string_view otherwise) {
  return {
      yes ? 200 : 503, {{"Content-Type", "text/plain; charset=utf-8"}}, fmt::format("{}\n", yes ? "ok" : otherwise)};
}

// The node's own word counts too, so that the check stays right while the sentinels are away.
bool has_role(const Context& context, const std::string& id, bool primary, const control::NodeStatus* status) {
  const Result<NodePlace, Problem> place = context.node(id);
  if (!place) return false;
  const topology::Group& group = *place->group;
  const GroupReport report = report_group(context.state(), group);
  const NodeReport& node = report.of(place->node->id);
  if (node.is_primary != primary || !node.in_sync || (!primary && node.node.maintenance)) return false;
  if (group.stock) return node.state == NodeState::kUp;
  if (status == nullptr || status->run != node.node.run || status->epoch != group.epoch) return false;
  return primary ? status->role == control::NodeRole::kPrimary
                 : status->role == control::NodeRole::kReplica && status->link_up;
}

void check_role(const Context& context, const std::string& id, bool primary,
                const std::shared_ptr<http::Responder>& responder) {
  const Result<NodePlace, Problem> place = context.node(id);
  if (!place) return responder->respond(check_response(false, "no such node"));
  context.links.probe(place->node->address,
                      [&context, id, primary, responder](const Result<control::NodeStatus>& status) {
                        responder->respond(check_response(has_role(context, id, primary, status ? &*status : nullptr),
                                                          primary ? "not the primary" : "not a replica in sync"));
                      });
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
    return check_role(context, path[2], path[1] == "primary", responder);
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
                        {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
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
