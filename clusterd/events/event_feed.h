// The fleet's events: their history and the live streams.
// The topology holds the latest few hundred; a daemon remembers more for as long as it runs.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "clusterd/api/route.h"
#include "common/net/event_loop.h"
#include "common/topology/event.h"

namespace redoubt::clusterd {

class Access;
class Fleet;

std::int64_t event_number(const topology::Event& event);
// Whether the event passes the call's `group` filter.
bool is_asked_for(const Call& call, const topology::Event& event);

class EventFeed {
 public:
  using Listener = std::function<void(const topology::Event&)>;

  // `on_event` hears of each event after the daemon's start, those that are not stored included.
  EventFeed(net::EventLoop& loop, Fleet& fleet, Access& access, Listener on_event);

  const std::deque<topology::Event>& history() const { return history_; }
  // Answers the call with a text/event-stream.
  Outcome open_stream(const CallPtr& call);

 private:
  struct Stream {
    CallPtr call;
    std::int64_t after = 0;  // The last event sent.
  };

  void catch_up();
  void publish_live(const topology::Event& event);
  void send_news(Stream& stream) const;
  void send_change(const Stream& stream) const;
  void keep_alive();

  Fleet& fleet_;
  Access& access_;
  Listener on_event_;
  std::deque<topology::Event> history_;  // By id.
  bool started_ = false;
  std::list<Stream> streams_;
  net::Timer change_timer_;
  net::Timer keep_alive_timer_;
};

}  // namespace redoubt::clusterd
