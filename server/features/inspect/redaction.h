#pragma once

#include <vector>

#include "server/engine/command.h"

namespace redoubt::server {

// The request with its passwords and other secrets replaced, for MONITOR and the slow log.
std::vector<std::string_view> redacted(Server& server, const Command& command, Argv argv);

}  // namespace redoubt::server
