// Gives a member the address at which an operator says that it now runs.
#pragma once

#include <functional>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

// `member` of `group` has answered at `address`. Makes the change and calls `then`, answers a dry run, or fails the
// call: with `if_present` if that id still answers at the address on record.
void relocate(const Context& context, const CallPtr& call, const std::string& group, const topology::Node& member,
              const net::Address& address, Problem if_present, std::function<void()> then);

}  // namespace redoubt::clusterd
