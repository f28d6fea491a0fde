#include "common/base/result.h"

#include <cerrno>
#include <system_error>

namespace redoubt {

Error format_error(fmt::string_view format, fmt::format_args values) { return {fmt::vformat(format, values)}; }

Error errno_error(std::string_view what) {
  const int code = errno;
  return error("{}: {}", what, std::generic_category().message(code));
}

}  // namespace redoubt
