// The links on which the members of a group hear from each other, one for each pair. The one with the lower id dials.
// Everything here belongs to the heartbeat's thread.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "common/control/handshake.h"
#include "server/protocol/pulse.h"

namespace redoubt::server {

constexpr std::string_view kPulsePurpose = "pulse";  // Of a link within a fleet.

// What the heartbeat's thread needs of the node's view.
struct Roster {
  struct Entry {
    topology::Member member;
    net::Address address;
  };

  control::Credentials credentials;
  std::vector<Entry> others;  // Empty outside a group.
  topology::Member primary;
  bool adaptive = false;
  Millis down_after{1000};
};

class Pulses {
 public:
  struct Handlers {
    std::function<void()> on_change;                          // In who is heard or missed.
    std::function<void(const topology::Member&)> on_reunion;  // After a long silence, which other links have had too.
  };

  Pulses(net::EventLoop& loop, Handlers handlers);
  ~Pulses();

  void follow(Roster roster);
  void accept(std::unique_ptr<net::Connection> connection, control::Greeting greeting,
              control::Credentials credentials);
  void set_idle(bool idle);
  void set_stalling(bool stalling);
  std::vector<Contact> contacts() const;

 private:
  struct Peer;

  void dial(Peer& peer);
  void dial_later(Peer& peer);
  void open(Peer& peer, std::unique_ptr<net::Connection> connection);
  void close(Peer& peer, bool by_peer);
  void set_pace();
  void act();
  void on_time();

  net::EventLoop& loop_;
  Handlers handlers_;
  Roster roster_;
  bool idle_ = false;
  std::list<Peer> peers_;
  std::list<std::unique_ptr<control::Handshake>> handshakes_;
  net::Timer timer_;
  Instant timer_due_;
};

}  // namespace redoubt::server
