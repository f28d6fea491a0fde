// The fleet's events as they happen: for live streams, webhooks and counters. Each repeat is told on its own.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "clusterd/api/route.h"
#include "clusterd/history/history_reader.h"
#include "common/net/event_loop.h"
#include "common/topology/event.h"

namespace redoubt::clusterd {

class Access;
class Fleet;

// Whether the topology still has every event after this id.
bool is_in_outbox(const topology::Topology& topology, std::uint64_t after);

class EventFeed {
 public:
  using Listener = std::function<void(const topology::Event&)>;

  // `on_event` hears once of each event after the daemon's start, those that are not stored included.
  EventFeed(net::EventLoop& loop, Fleet& fleet, Access& access, HistoryReader& history, Listener on_event);

  // Answers the call with a text/event-stream.
  Outcome open_stream(const CallPtr& call, history::Filter filter);

 private:
  struct Stream {
    CallPtr call;
    history::Filter filter;   // Its `after` is the last event that was sent or passed over.
    bool is_reading = false;  // In the history, what it has missed.
  };
  using StreamPtr = std::shared_ptr<Stream>;

  void catch_up();
  void publish_live(const topology::Event& event);
  void send_news(const StreamPtr& stream);
  void send_archived(const StreamPtr& stream);
  void send_change(const Stream& stream) const;
  void forget_closed();
  void keep_alive();

  Fleet& fleet_;
  Access& access_;
  HistoryReader& history_;
  Listener on_event_;
  topology::EventId latest_{};
  bool started_ = false;
  std::list<StreamPtr> streams_;
  net::Timer change_timer_;
  net::Timer keep_alive_timer_;
};

}  // namespace redoubt::clusterd
