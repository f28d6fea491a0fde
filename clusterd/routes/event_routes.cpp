#include <algorithm>

#include "clusterd/events/event_feed.h"
#include "clusterd/events/event_views.h"
#include "clusterd/history/history_calls.h"
#include "clusterd/routes/routes.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

// A client that polls with `after` gets each repeat on its own, as a stream does.
HistoryAnswer latest_events(const topology::Topology& topology, const HistoryQuery& query) {
  std::vector<topology::EventId> ids;
  for (const topology::Event& event : topology.history) {
    if (query.filter.matches(history::outline_of(event))) ids.push_back(event.id);
  }
  HistoryAnswer answer{.has_more = ids.size() > query.limit};
  for (auto id = ids.rbegin(); id != ids.rend() && answer.entries.size() < query.limit; ++id) {
    answer.entries.push_back({.id = number(*id)});
  }
  return answer;
}

Outcome list_events(const Context& context, EventFeed& feed, const CallPtr& call) {
  HistoryQuery query = TRY(read_history_query(*call, history::Log::kEvents));
  const std::string_view accept = http::find_header(call->request().headers, "Accept").value_or("");
  if (accept.find("text/event-stream") != std::string_view::npos) return feed.open_stream(call, query.filter);
  const topology::Topology& topology = context.fleet.topology();
  if (call->integer("after") && is_in_outbox(topology, query.filter.after)) {
    reply_history(*call, latest_events(topology, query), [&](const history::Entry& entry) {
      return event_json(*topology.history.find(topology::EventId{entry.id}));
    });
    return {};
  }
  context.history.search(std::move(query),
                         [call](const HistoryAnswer& answer) { reply_history(*call, answer, event_entry_json); });
  return {};
}

ShowEntry show_failover(const Context& context) {
  return [&context](const history::Entry& entry) -> Result<json::object> {
    const topology::Event event = TRY(history::event_in(entry));
    if (!event.explanation) return error("it has no explanation");
    return failover_json(context.fleet.topology(), event);
  };
}

Outcome list_failovers(const Context& context, const CallPtr& call) {
  HistoryQuery query = TRY(read_history_query(*call, history::Log::kFailovers));
  context.history.search(std::move(query), [&context, call](const HistoryAnswer& answer) {
    reply_history(*call, answer, show_failover(context));
  });
  return {};
}

Outcome get_failover(const Context& context, const CallPtr& call) {
  const Problem missing = not_found(fmt::format("The history has no failover {}.", call->parameter("id")));
  const std::int64_t given = parse_integer(call->parameter("id")).value_or(0);
  if (given <= 0) return missing;
  const auto id = static_cast<std::uint64_t>(given);
  context.history.search({.log = history::Log::kFailovers, .filter = {.after = id - 1, .before = id + 1}},
                         [&context, call, missing](const HistoryAnswer& answer) {
                           reply_entry(*call, answer, show_failover(context), missing);
                         });
  return {};
}

}  // namespace

void add_event_routes(RouteTable& routes, const Context& context, EventFeed& feed) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/events",
              .id = "listEvents",
              .summary = "List events, newest first; with Accept: text/event-stream, follow them.",
              .query = history_filters(
                  {"kind", event_kind_schema(), "Only those of this type."},
                  {{"after", integer(), "Only events with a higher id."},
                   {"changes", boolean(), "In a stream, also tell whenever the topology or its health changes."}}),
              .reply = history_page(event_schema()),
              .paged = true,
              .streams = true,
              .handler = [&](const CallPtr& call) { return list_events(context, feed, call); }});
  routes.add({.method = "GET",
              .path = "/failovers",
              .id = "listFailovers",
              .summary = "List failovers, those that could not happen, and switchovers, newest first.",
              .query = history_filters({"kind", failover_kind_schema(), "Only those of this kind."}),
              .reply = history_page(failover_schema()),
              .paged = true,
              .handler = bind_handler(context, list_failovers)});
  routes.add({.method = "GET",
              .path = "/failovers/{id}",
              .id = "getFailover",
              .summary = "Explain a failover or a switchover.",
              .reply = failover_schema(),
              .handler = bind_handler(context, get_failover)});
}

}  // namespace redoubt::clusterd
