// The FT commands, and all that they act on.
#pragma once

#include "server/features/search/fan_out.h"
#include "server/features/search/indexes.h"
#include "server/features/search/purges.h"

namespace redoubt::server {

struct Registry;

struct Search {
  Search(Registry& registry, net::Scheduler& scheduler, Databases& databases, Clients& clients, Dispatcher& dispatcher);

  bool needs_fan_out(const Call& call) const { return fan_out != nullptr && fan_out->is_needed(call); }
  bool is_part_of_fan_out(const Call& call) const { return fan_out != nullptr && fan_out->is_part(call); }

  const CommandTable& commands;
  Indexes indexes;
  IndexPurges purges;
  FanOut* fan_out = nullptr;  // Set by its implementation.
};

}  // namespace redoubt::server
