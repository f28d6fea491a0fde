// The timeouts of commands that block.
#pragma once

#include <string>

#include "common/base/time.h"
#include "proxy/commands/catalog.h"

namespace redoubt::proxy {

bool may_block(const Command& command, Argv argv);
// The request, in RESP, with what is left of its timeout. One that is bad, or that means for ever, stays as it is.
std::string with_time_left(const Command& command, Argv argv, Millis spent);

}  // namespace redoubt::proxy
