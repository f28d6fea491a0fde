#pragma once

#include "server/engine/call.h"

namespace redoubt::server::search {

std::span<const Command> commands();
std::span<const Command> internal_commands();

// An index covers database 0, and reads keys that no argument names.
Status check_can_search(const Call& call);
Status ft_search(Call& call);

}  // namespace redoubt::server::search
