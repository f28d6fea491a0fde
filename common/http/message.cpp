#include "common/http/message.h"

#include "common/base/text.h"

namespace redoubt::http {

std::optional<std::string_view> find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (equals_ignore_case(key, name)) return value;
  }
  return std::nullopt;
}

}  // namespace redoubt::http
