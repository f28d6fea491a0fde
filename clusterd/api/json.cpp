#include "clusterd/api/json.h"

#include <fmt/core.h>
#include <openssl/asn1.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

namespace redoubt::clusterd {

std::string to_text(const json::value& value) { return json::serialize(value); }

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
    unsigned long code = 0;
    const int size = UTF8_getc(start, static_cast<int>(std::min<std::size_t>(bytes.size(), 4)), &code);
    const bool shown = size > 0 && code >= 0x20 && (code < 0x7f || code > 0x9f) && code <= 0x10ffff;
    text += shown ? std::string(bytes.substr(0, size)) : fmt::format("\\x{:02x}", *start);
    bytes.remove_prefix(shown ? size : 1);
  }
  return text;
}

}  // namespace redoubt::clusterd
