// COMMAND's tips. They tell a cluster client where to send a command that has no single slot, how to join the answers,
// and whether the same data always gives the same reply.
#pragma once

#include <string_view>
#include <vector>

namespace redoubt::server {

std::vector<std::string_view> tips_for(std::string_view command);

}  // namespace redoubt::server
