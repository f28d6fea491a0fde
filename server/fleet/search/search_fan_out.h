// Runs a search command on every group's primary, this node included, and gathers the answers. Each link carries one
// request at a time, and is kept for the next:
//   asker: [<the slots it takes the group to own>, <RESP version>, <command>...]     group: its reply, in a bulk string
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "common/control/handshake.h"
#include "common/net/event_loop.h"
#include "common/resp/value.h"
#include "server/engine/call.h"
#include "server/features/search/fan_out.h"

namespace redoubt::server {

class Clients;
class Cluster;
class Dispatcher;
class Membership;
struct MapShard;
struct Search;

class SearchFanOut final : public FanOut {
 public:
  SearchFanOut(net::EventLoop& loop, Clients& clients, Dispatcher& dispatcher, Search& search, Membership& membership,
               const Cluster& cluster);
  void start();

  bool is_part(const Call& call) const override { return &call.client == serving_; }
  bool is_needed(const Call& call) const override;
  Status ask_all(Call& call, Merge merge) override;

 private:
  struct Gathering;
  struct Link {
    topology::Member member;
    std::unique_ptr<control::Handshake> handshake;
    std::unique_ptr<net::Connection> connection;
    std::shared_ptr<Gathering> gathering;  // Null while it is idle.
    std::string group;
  };
  using Links = std::list<Link>;

  void ask(const MapShard& shard, std::string request, const std::shared_ptr<Gathering>& gathering);
  void add_part(const std::shared_ptr<Gathering>& gathering, resp::Value part);
  void read_answer(Links::iterator link);
  void fail(Links::iterator link);
  void receive(control::Handshake::Opened opened);
  void serve(const resp::Value& request, const std::weak_ptr<net::Connection>& asker);
  void serve_postponed();

  net::EventLoop& loop_;
  Clients& clients_;
  Dispatcher& dispatcher_;
  Membership& membership_;
  const Cluster& cluster_;
  Links links_;
  std::list<std::shared_ptr<net::Connection>> askers_;
  std::vector<std::pair<resp::Value, std::weak_ptr<net::Connection>>> postponed_;  // Requests, with their askers.
  net::DeferredTask retry_;
  const Client* serving_ = nullptr;
};

}  // namespace redoubt::server
