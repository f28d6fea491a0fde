#include "clusterd/events/event_feed.h"

#include <algorithm>

#include "clusterd/access/access.h"
#include "clusterd/api/call.h"
#include "clusterd/events/event_views.h"
#include "clusterd/fleet/fleet.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kMostResumed = 5000;
constexpr std::size_t kMostStreams = 256;
constexpr Millis kChangeDelay{5};  // A failover is a burst of changes, and each notice makes pages read again.
constexpr Seconds kKeepAlivePeriod{5};

std::string stream_message(std::uint64_t id, const json::object& event) {
  return fmt::format("id: {}\ndata: {}\n\n", id, to_text(event));
}

}  // namespace

bool is_in_outbox(const topology::Topology& topology, std::uint64_t after) {
  return topology.history.empty() || number(topology.history.front().id) <= after + 1;
}

EventFeed::EventFeed(net::EventLoop& loop, Fleet& fleet, Access& access, HistoryReader& history, Listener on_event)
    : fleet_(fleet),
      access_(access),
      history_(history),
      on_event_(std::move(on_event)),
      change_timer_(loop),
      keep_alive_timer_(loop) {
  fleet.on_change([this] { catch_up(); });
  fleet.on_live_event([this](const topology::Event& event) { publish_live(event); });
  keep_alive_timer_.every(kKeepAlivePeriod, [this] { keep_alive(); });
}

void EventFeed::catch_up() {
  const topology::Table<topology::Event>& events = fleet_.topology().history;
  if (!events.empty() && events.back().id > latest_) {
    for (const topology::Event& event : events_after(fleet_.topology(), number(latest_))) {
      // What was sighted has been told already, and sooner.
      if (started_ && !event.kind.row().sighted) on_event_(event);
    }
    latest_ = events.back().id;
  }
  started_ = fleet_.known();
  for (const StreamPtr& stream : streams_) send_news(stream);
  if (change_timer_.pending()) return;
  change_timer_.after(kChangeDelay, [this] {
    for (const StreamPtr& stream : streams_) send_change(*stream);
  });
}

void EventFeed::publish_live(const topology::Event& event) {
  on_event_(event);
  for (const StreamPtr& stream : streams_) {
    history::Entry outline = history::outline_of(event);
    outline.id = stream->filter.after + 1;  // It has none, and is new to every stream.
    if (!stream->filter.matches(outline)) continue;
    stream->call->responder()->send(fmt::format("event: sighting\ndata: {}\n\n", to_text(event_json(event))));
  }
}

void EventFeed::send_news(const StreamPtr& stream) {
  history::Filter& filter = stream->filter;
  if (stream->is_reading || number(latest_) <= filter.after) return;
  if (!is_in_outbox(fleet_.topology(), filter.after)) return send_archived(stream);
  std::string text;
  for (const topology::Event& event : events_after(fleet_.topology(), filter.after)) {
    if (!filter.matches(history::outline_of(event))) continue;
    text += stream_message(number(event.id), event_json(event));
  }
  filter.after = number(latest_);
  if (!text.empty()) stream->call->responder()->send(text);
}

void EventFeed::send_archived(const StreamPtr& stream) {
  stream->is_reading = true;
  HistoryQuery query{.filter = stream->filter, .limit = kMostResumed};
  history_.search(std::move(query), [this, stream, latest = number(latest_)](const HistoryAnswer& answer) {
    // The client asks again from the same id, rather than miss events.
    if (answer.failure) return stream->call->responder()->close();
    std::string text;
    for (auto entry = answer.entries.rbegin(); entry != answer.entries.rend(); ++entry) {
      if (const Result<json::object> event = event_entry_json(*entry)) text += stream_message(entry->id, *event);
    }
    if (!text.empty()) stream->call->responder()->send(text);
    stream->filter.after = std::max(latest, answer.entries.empty() ? 0 : answer.entries.front().id);
    stream->is_reading = false;
    send_news(stream);
  });
}

void EventFeed::send_change(const Stream& stream) const {
  if (!stream.call->boolean("changes").value_or(false)) return;
  const json::object change{{"version", number(fleet_.topology().version)}, {"stale", fleet_.stale()}};
  stream.call->responder()->send(fmt::format("event: change\ndata: {}\n\n", to_text(change)));
}

void EventFeed::forget_closed() {
  streams_.remove_if([](const StreamPtr& stream) { return !stream->call->responder()->is_open(); });
}

void EventFeed::keep_alive() {
  forget_closed();
  for (const StreamPtr& stream : streams_) {
    access_.identify(stream->call->request(),
                     [responder = stream->call->responder()](const Result<Actor, Problem>& actor) {
                       actor ? responder->send(":\n\n") : responder->close();
                     });
  }
}

Outcome EventFeed::open_stream(const CallPtr& call, history::Filter filter) {
  std::optional<std::int64_t> after = call->integer("after");
  if (const std::optional<std::string_view> last = http::find_header(call->request().headers, "Last-Event-ID")) {
    after = parse_integer(*last);
    if (!after || *after < 0) return Problem{400, "Last-Event-ID must be the id of an event.", "Last-Event-ID"};
  }
  forget_closed();
  if (streams_.size() >= kMostStreams) return unavailable(fmt::format("At most {} streams may be open.", kMostStreams));
  call->begin_stream()->send("retry: 500\n\n");
  filter.after = after ? static_cast<std::uint64_t>(*after) : number(latest_);
  // An id with no data tells the client where to resume, even if no event comes before the link breaks.
  if (!after) call->responder()->send(fmt::format("id: {}\n\n", filter.after));
  const StreamPtr stream = streams_.emplace_back(std::make_shared<Stream>(Stream{call, std::move(filter)}));
  send_news(stream);
  send_change(*stream);
  return {};
}

}  // namespace redoubt::clusterd
