// Serves clusterd's links: its requests, and for those that watch, every change as it happens.
#pragma once

#include <list>
#include <set>

#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class GroupWatch;
class Sentinel;

class ClusterdFeed {
 public:
  explicit ClusterdFeed(Sentinel& owner);

  void accept(LinkId link);
  void on_change(const State& before);
  void on_key(const control::Entry& entry);
  // What is observed of that group has changed; with no name, what is observed of the sentinels.
  void mark(const std::string& group);
  void mark_spares();
  void publish(Event event);

 private:
  struct Client {
    explicit Client(ClusterdFeed& feed);
    Channel channel;
    bool watching = false;
    int format = kFirstFormat;
  };

  void receive(Client& client, const Arrival& arrival);
  void send_changes(const State& before, Client* only);
  void send(control::Message message, Client* only = nullptr);
  void mark_in_turn();
  void observe(const GroupWatch& watch, control::Observation& observation);
  void flush();
  void flush_spares();
  control::Observation observe_sentinels() const;
  bool watched() const;

  Sentinel& owner_;
  std::list<std::shared_ptr<Client>> clients_;
  std::set<std::string> marked_;
  std::set<std::string> with_broken_links_;
  std::string last_in_turn_;
  Alarm flush_;
  Alarm refresh_;
  Alarm spares_flush_;
  std::size_t spares_sent_ = 0;
};

}  // namespace redoubt::sentinel
