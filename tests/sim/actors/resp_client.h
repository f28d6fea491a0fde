// A client's connection to a node or a sentinel, which carries one pipeline at a time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/resp/value.h"
#include "tests/sim/world/machine.h"

namespace redoubt::sim {

using Words = std::vector<std::string>;

class RespClient {
 public:
  // With fewer replies than requests, the connection has closed.
  using Done = std::function<void(std::vector<resp::Value> replies)>;

  RespClient(net::Network& network, const net::Address& address);

  void send(const std::vector<Words>& requests, Done done);
  bool is_free() const { return !closed_ && !done_; }
  bool is_closed() const { return closed_; }
  const net::Address& local() const { return connection_->local(); }

 private:
  void read();
  void finish();

  std::unique_ptr<net::Connection> connection_;
  std::vector<resp::Value> replies_;
  std::size_t expected_ = 0;
  Done done_;
  bool closed_ = false;
};

}  // namespace redoubt::sim
