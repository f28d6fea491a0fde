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
#include "common/resp/value.h"
#include "server/engine/call.h"
#include "server/engine/server.h"

namespace redoubt::server {

struct MapShard;

// Add it after Cluster.
class SearchFanOut final : public Module {
 public:
  using Merge = std::function<void(std::vector<resp::Value>& parts, resp::Writer& reply)>;

  explicit SearchFanOut(Server& server) : server_(server) {}
  void start() override;

  bool is_part(const Call& call) const { return &call.client == serving_; }
  bool is_needed(const Call& call) const;
  // Suspends the client. A group that does not answer gives an error as its part.
  Status ask_all(Call& call, Merge merge);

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
  void read_answer(Links::iterator link);
  void fail(Links::iterator link);
  void receive(control::Handshake::Opened opened);
  void serve(const resp::Value& request, const std::weak_ptr<net::Connection>& asker);

  Server& server_;
  Links links_;
  std::list<std::shared_ptr<net::Connection>> askers_;
  std::vector<std::pair<resp::Value, std::weak_ptr<net::Connection>>> postponed_;  // Requests, with their askers.
  const Client* serving_ = nullptr;
};

}  // namespace redoubt::server
