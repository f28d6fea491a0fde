#pragma once

#include <string_view>

namespace redoubt {

std::string_view version();

// The Redis release whose behaviour Redoubt follows; clients choose features by it.
constexpr std::string_view kRedisVersion = "8.8.0";

}  // namespace redoubt
