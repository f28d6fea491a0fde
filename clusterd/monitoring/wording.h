// Counts, lists and times within sentences for the operator.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/base/time.h"

namespace redoubt::clusterd {

std::string counted(std::size_t count, std::string_view noun);  // "1 node", "2 nodes"
// "a, b and c". A long list ends as in "e and 7 more".
std::string listed(std::span<const std::string> items);
std::string spoken(Millis time);  // "10 minutes", "90 seconds", "250 ms"

}  // namespace redoubt::clusterd
