// Values that Redoubt cannot hold, and can only read past.
#pragma once

#include <string>

#include "common/base/result.h"

namespace redoubt::rdb {

class Reader;

Result<std::string> read_module_name(Reader& in);
// What follows a module's name, in a key or outside any.
Status skip_module_fields(Reader& in);
Status skip_array(Reader& in);

}  // namespace redoubt::rdb
