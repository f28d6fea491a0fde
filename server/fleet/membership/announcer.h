// Tells the sentinels who and where this node is, on links that it dials. Belongs to the heartbeat's thread.
// The links are open only while the fleet may not know that: while no view lists this run, or no sentinel is in touch.
// So a member costs the sentinels nothing here, and a spare one short line each second.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "common/control/known_sentinels.h"
#include "common/control/link.h"

namespace redoubt::server {

class Announcer {
 public:
  struct Plan {
    std::shared_ptr<control::KnownSentinels> sentinels;
    net::Address address;  // Its host may be net::kCallingHost.
  };
  struct Handlers {
    std::function<control::NodeStatus()> status;
    std::function<void(topology::NodeView)> on_view;  // For a node that missed its removal.
  };

  Announcer(net::EventLoop& loop, Plan plan, control::Credentials credentials, Handlers handlers);

  void follow(control::Credentials credentials, bool is_listed);
  void on_status_changed();
  void on_watched() { watched_at_ = loop_.now(); }  // A sentinel has spoken on a link of its own.
  void hear_voters(const topology::FleetId& fleet, const control::Observation& observation);

 private:
  struct Line {
    std::unique_ptr<control::Link> link;
    Instant heard_at;
    Instant dial_at;
    Millis pause{};  // Before the next attempt.
  };

  void review();
  void dial(const net::Address& address, Line& line);
  void announce(Line& line) const;
  void receive(Line& line, control::Message message);
  void lose(const net::Address& address, const std::string& why);

  net::EventLoop& loop_;
  Plan plan_;
  control::Credentials credentials_;
  Handlers handlers_;
  std::map<net::Address, Line> lines_;
  topology::ViewMark voters_as_of_;
  Instant watched_at_;
  Instant answered_at_ = loop_.now();
  bool is_listed_ = false;
  bool is_refused_ = false;  // As a copy of a member that runs.
  bool complained_ = false;
  net::Timer reviews_{loop_};
  net::Timer pings_{loop_};
};

}  // namespace redoubt::server
