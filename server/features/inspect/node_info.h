// INFO and TIME, with the sections that describe the node as a whole.
#pragma once

#include <array>
#include <cstdint>

#include "server/engine/server.h"

namespace redoubt::server {

class InfoWriter;

class NodeInfo final : public Module {
 public:
  explicit NodeInfo(Server& server);

 private:
  struct Totals {
    Instant at;
    std::uint64_t commands = 0;
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
  };

  Totals totals() const;
  void write_stats(InfoWriter& info) const;

  Server& server_;
  std::array<Totals, 16> recent_;  // One for each tick; the oldest is at `next_`.
  std::size_t next_ = 0;
};

}  // namespace redoubt::server
