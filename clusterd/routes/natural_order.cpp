#include "clusterd/routes/natural_order.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::clusterd {

std::string natural_key(const std::string& name) {
  std::string key;
  const std::string lower = to_lower(name);
  for (std::string_view rest = lower; !rest.empty();) {
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (digits > 0) key += fmt::format("{:03}", digits);
    const std::size_t taken = std::max<std::size_t>(digits, 1);
    key += rest.substr(0, taken);
    rest.remove_prefix(taken);
  }
  return key + '!' + name;
}

}  // namespace redoubt::clusterd
