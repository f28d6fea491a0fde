#include "clusterd/events/event_feed.h"

#include <algorithm>

#include "clusterd/access/access.h"
#include "clusterd/api/call.h"
#include "clusterd/events/event_views.h"
#include "clusterd/fleet/fleet.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kEventsKept = 5000;
constexpr std::size_t kMostStreams = 256;
constexpr Millis kChangeDelay{5};  // A failover is a burst of changes, and each notice makes pages read again.
constexpr Seconds kKeepAlivePeriod{5};

}  // namespace

std::int64_t event_number(const topology::Event& event) { return static_cast<std::int64_t>(number(event.id)); }

bool is_asked_for(const Call& call, const topology::Event& event) {
  return call.text("group").value_or(event.group) == event.group;
}

EventFeed::EventFeed(net::EventLoop& loop, Fleet& fleet, Access& access, Listener on_event)
    : fleet_(fleet), access_(access), on_event_(std::move(on_event)), change_timer_(loop), keep_alive_timer_(loop) {
  fleet.on_change([this] { catch_up(); });
  fleet.on_live_event([this](const topology::Event& event) { publish_live(event); });
  keep_alive_timer_.every(kKeepAlivePeriod, [this] { keep_alive(); });
}

void EventFeed::catch_up() {
  for (const topology::Event& event : fleet_.topology().history) {
    if (history_.empty() || event.id > history_.back().id) {
      history_.push_back(event);
      if (history_.size() > kEventsKept) history_.pop_front();
      if (started_) on_event_(event);
    } else if (event.explanation) {
      // A failover's last steps are added afterwards. A topology that went back may have another event of that id.
      const auto known = std::ranges::lower_bound(history_, event.id, {}, &topology::Event::id);
      const bool is_same = known->id == event.id && known->at == event.at && known->explanation;
      if (is_same) known->explanation->steps = event.explanation->steps;
    }
  }
  started_ = fleet_.known();
  for (Stream& stream : streams_) send_news(stream);
  if (change_timer_.pending()) return;
  change_timer_.after(kChangeDelay, [this] {
    for (const Stream& stream : streams_) send_change(stream);
  });
}

void EventFeed::publish_live(const topology::Event& event) {
  on_event_(event);
  for (const Stream& stream : streams_) {
    if (!is_asked_for(*stream.call, event)) continue;
    stream.call->responder()->send(fmt::format("event: sighting\ndata: {}\n\n", to_text(event_json(event))));
  }
}

void EventFeed::send_news(Stream& stream) const {
  std::string text;
  for (auto event = std::ranges::upper_bound(history_, stream.after, {}, event_number); event != history_.end();
       ++event) {
    stream.after = event_number(*event);
    if (is_asked_for(*stream.call, *event))
      text += fmt::format("id: {}\ndata: {}\n\n", stream.after, to_text(event_json(*event)));
  }
  if (!text.empty()) stream.call->responder()->send(text);
}

void EventFeed::send_change(const Stream& stream) const {
  if (!stream.call->boolean("changes").value_or(false)) return;
  const json::object change{{"version", number(fleet_.topology().version)}, {"stale", fleet_.stale()}};
  stream.call->responder()->send(fmt::format("event: change\ndata: {}\n\n", to_text(change)));
}

void EventFeed::keep_alive() {
  streams_.remove_if([](const Stream& stream) { return !stream.call->responder()->is_open(); });
  for (const Stream& stream : streams_) {
    access_.identify(stream.call->request(),
                     [responder = stream.call->responder()](const Result<Actor, Problem>& actor) {
                       actor ? responder->send(":\n\n") : responder->close();
                     });
  }
}

Outcome EventFeed::open_stream(const CallPtr& call) {
  std::optional<std::int64_t> after = call->integer("after");
  if (const std::optional<std::string_view> last = http::find_header(call->request().headers, "Last-Event-ID")) {
    after = parse_integer(*last);
    if (!after || *after < 0) return Problem{400, "Last-Event-ID must be the id of an event.", "Last-Event-ID"};
  }
  streams_.remove_if([](const Stream& stream) { return !stream.call->responder()->is_open(); });
  if (streams_.size() >= kMostStreams) return unavailable(fmt::format("At most {} streams may be open.", kMostStreams));
  call->begin_stream()->send("retry: 500\n\n");
  Stream& stream =
      streams_.emplace_back(Stream{call, after.value_or(history_.empty() ? 0 : event_number(history_.back()))});
  // An id with no data tells the client where to resume, even if no event comes before the link breaks.
  if (!after) call->responder()->send(fmt::format("id: {}\n\n", stream.after));
  send_news(stream);
  send_change(stream);
  return {};
}

}  // namespace redoubt::clusterd
