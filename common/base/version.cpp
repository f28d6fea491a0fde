#include "common/base/version.h"

namespace redoubt {

std::string_view version() { return REDOUBT_VERSION; }

}  // namespace redoubt
