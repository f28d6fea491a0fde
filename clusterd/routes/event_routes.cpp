#include <algorithm>

#include "clusterd/events/event_feed.h"
#include "clusterd/events/event_views.h"
#include "clusterd/routes/routes.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

Outcome list_events(EventFeed& feed, const CallPtr& call) {
  const std::string_view accept = http::find_header(call->request().headers, "Accept").value_or("");
  if (accept.find("text/event-stream") != std::string_view::npos) return feed.open_stream(call);
  json::array events;
  const std::int64_t after = call->integer("after").value_or(0);
  for (const topology::Event& event : feed.history()) {
    if (event_number(event) > after && is_asked_for(*call, event)) events.push_back(event_json(event));
  }
  call->reply_page(std::move(events), "id", PageOrder::kNewestFirst);
  return {};
}

Outcome list_failovers(const Context& context, const EventFeed& feed, Call& call) {
  json::array failovers;
  for (const topology::Event& event : feed.history()) {
    if (event.explanation && is_asked_for(call, event))
      failovers.push_back(failover_json(context.fleet.topology(), event));
  }
  call.reply_page(std::move(failovers), "id", PageOrder::kNewestFirst);
  return {};
}

Outcome get_failover(const Context& context, const EventFeed& feed, Call& call) {
  const auto event = std::ranges::find(feed.history(), parse_integer(call.parameter("id")).value_or(0), event_number);
  if (event == feed.history().end() || !event->explanation) {
    return not_found(fmt::format("The history has no failover {}.", call.parameter("id")));
  }
  call.reply(failover_json(context.fleet.topology(), *event));
  return {};
}

}  // namespace

void add_event_routes(RouteTable& routes, const Context& context, EventFeed& feed) {
  using namespace schema;
  const Field group{"group", text(), "Only those of this group."};
  routes.add({.method = "GET",
              .path = "/events",
              .id = "listEvents",
              .summary = "List events, newest first; with Accept: text/event-stream, follow them.",
              .query = {group,
                        {"after", integer(), "Only events with a higher id."},
                        {"changes", boolean(), "In a stream, also tell whenever the topology or its health changes."}},
              .reply = page(event_schema()),
              .paged = true,
              .streams = true,
              .handler = [&](const CallPtr& call) { return list_events(feed, call); }});
  routes.add({.method = "GET",
              .path = "/failovers",
              .id = "listFailovers",
              .summary = "List failovers, those that could not happen, and switchovers, newest first.",
              .query = {group},
              .reply = page(failover_schema()),
              .paged = true,
              .handler = [&](const CallPtr& call) { return list_failovers(context, feed, *call); }});
  routes.add({.method = "GET",
              .path = "/failovers/{id}",
              .id = "getFailover",
              .summary = "Explain a failover or a switchover.",
              .reply = failover_schema(),
              .handler = [&](const CallPtr& call) { return get_failover(context, feed, *call); }});
}

}  // namespace redoubt::clusterd
