#pragma once

#include <string_view>

#include "common/base/result.h"
#include "common/packed/listpack.h"

namespace redoubt::rdb {

// Checks and converts a ziplist, the listpack's forerunner in the files of Redis 6.
Result<Listpack> convert_ziplist(std::string_view bytes);

}  // namespace redoubt::rdb
