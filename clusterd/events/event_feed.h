// The fleet's events: their history, the live streams, and the failovers that they explain.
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

class EventFeed {
 public:
  using Listener = std::function<void(const topology::Event&)>;

  // `on_event` hears of each event after the daemon's start, those that are not stored included.
  EventFeed(net::EventLoop& loop, Fleet& fleet, Access& access, Listener on_event);

  void add_routes(RouteTable& routes);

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
  Outcome open_stream(const CallPtr& call);
  Outcome list_events(const CallPtr& call);
  Outcome list_failovers(Call& call) const;
  Outcome get_failover(Call& call) const;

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
