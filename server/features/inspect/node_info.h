// INFO and TIME, with the sections that describe the node as a whole.
#pragma once

#include <array>
#include <cstdint>

#include "common/base/clock.h"

namespace redoubt::server {

class Clients;
class Databases;
class Dispatcher;
class Info;
class InfoWriter;
class Ticker;
class Tls;
struct KeyspaceContext;
struct NodeFacts;
struct Registry;

class NodeInfo {
 public:
  NodeInfo(Registry& registry, const Clock& clock, Ticker& ticker, const NodeFacts& facts, Databases& databases,
           const Clients& clients, const Dispatcher& dispatcher, const Tls& tls);

  const Info& sections() const { return sections_; }
  const Clock& clock() const { return clock_; }

 private:
  struct Totals {
    Instant at;
    std::uint64_t commands = 0;
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
  };

  Totals totals() const;
  void write_server(InfoWriter& info) const;
  void write_stats(InfoWriter& info) const;

  const Info& sections_;
  const Clock& clock_;
  const Ticker& ticker_;
  const NodeFacts& facts_;
  const KeyspaceContext& keyspace_;
  const Clients& clients_;
  const Dispatcher& dispatcher_;
  const Tls& tls_;
  std::array<Totals, 16> recent_;  // One for each tick; the oldest is at `next_`.
  std::size_t next_ = 0;
};

}  // namespace redoubt::server
