// COMMAND's key specifications: where a request's keys are, and what the command does with each.
#pragma once

#include <cstddef>

#include "common/resp/writer.h"
#include "server/engine/command.h"

namespace redoubt::server {

void write_key_specs(resp::Writer& reply, const Command& command);
// For one key of a request. `ordinal` counts the keys before it.
void write_key_flags(resp::Writer& reply, const Command& command, std::size_t ordinal, const KeyUse& key);

}  // namespace redoubt::server
