#pragma once

#include <string>

namespace redoubt::clusterd {

// Text that sorts as people sort names: shard-9 before shard-10, whatever the case. No two names have the same.
std::string natural_key(const std::string& name);

}  // namespace redoubt::clusterd
