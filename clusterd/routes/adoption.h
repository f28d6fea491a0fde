// Learns who is at each address before the topology names them, and guards the data that they hold.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

struct Newcomer {
  net::Address address;
  std::string field;        // Where the request named it.
  bool loses_data = false;  // It will copy another node.
};

// Calls `then` with the nodes, and what adopting them would destroy, or fails the call.
void inspect_newcomers(const Context& context, const CallPtr& call, const std::vector<Newcomer>& newcomers,
                       std::function<Outcome(std::vector<topology::Node>, std::vector<std::string> losses)> then);

}  // namespace redoubt::clusterd
