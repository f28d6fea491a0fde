// Requests to storage nodes. A link is dialled on first use and closed when idle.
// Redoubt's nodes are reached with the fleet secret, and a group's stock servers with its login.
// Callbacks never run from inside these calls.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/result.h"
#include "common/control/node_status.h"
#include "common/net/event_loop.h"
#include "common/resp/value.h"
#include "common/topology/group.h"

namespace redoubt::tls {
class Context;
}

namespace redoubt::clusterd {

class Fleet;

class NodeLinks {
 public:
  using OnReply = std::function<void(Result<resp::Value>)>;  // An error reply is an Error.
  using OnStatus = std::function<void(Result<control::NodeStatus>)>;

  NodeLinks(net::EventLoop& loop, const Fleet& fleet, const tls::Context* stock_tls);
  ~NodeLinks();

  // A command that the node did not run, since it was holding commands, is sent again for a few seconds.
  void send(const net::Address& address, std::vector<std::string> arguments, OnReply done, std::int64_t database = 0);
  // For a command that is safe to repeat. It follows the primary through a switchover.
  void ask_primary(const topology::Group& group, std::vector<std::string> arguments, OnReply done);
  void send_outside(const net::Address& address, const topology::Login& login, std::vector<std::string> arguments,
                    OnReply done, std::int64_t database = 0);
  // Answered even while the node runs a long command.
  void probe(const net::Address& address, OnStatus done);

 private:
  class Peer;
  struct Request {
    net::Address address;
    std::string primary_of;  // The group whose primary is meant, if any is.
    std::int64_t database = 0;
    std::vector<std::string> arguments;
    OnReply done;
    Instant deadline;
  };

  void attempt(Request request);
  Peer& peer(const net::Address& address);
  void sweep();

  net::EventLoop& loop_;
  const Fleet& fleet_;
  const tls::Context* stock_tls_;  // Null if stock servers are reached without TLS.
  std::map<net::Address, std::unique_ptr<Peer>> peers_;
  std::map<std::tuple<net::Address, std::string, std::string>, std::unique_ptr<Peer>> sources_;  // By login too.
  std::list<net::Timer> retries_;
  net::Timer sweeper_;
};

}  // namespace redoubt::clusterd
