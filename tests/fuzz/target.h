// What each file in targets/ defines. Targets run from the root of the source tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/check.h"

namespace redoubt::fuzz {

// Inputs to start from, all of which the parser accepts.
std::vector<std::string> seeds();

// Parses the input and uses the result. False if it was refused. A fault stops the program.
bool run(std::string_view input);

}  // namespace redoubt::fuzz
