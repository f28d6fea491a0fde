#include "common/rdb/foreign_values.h"

#include <cstdint>
#include <string_view>

#include "common/rdb/reader.h"

namespace redoubt::rdb {

// A module's id is nine characters of six bits, then a ten-bit version.
Result<std::string> read_module_name(Reader& in) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::uint64_t id = TRY(in.length());
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kAlphabet[(id >> shift) & 63];
  return name;
}

// Each field has a tag, so they can be passed without the module.
Status skip_module_fields(Reader& in) {
  enum Tag : std::uint64_t { kEnd, kSigned, kUnsigned, kFloat, kDouble, kString };
  for (std::uint64_t tag = TRY(in.length()); tag != kEnd; tag = TRY(in.length())) {
    if (tag > kString) return Error{"a module's data is damaged"};
    if (tag == kSigned || tag == kUnsigned) {
      TRY(in.length());
    } else {
      TRY(tag == kString ? in.string() : in.raw(tag == kFloat ? 4 : 8));
    }
  }
  return {};
}

// The count, the place of the next insertion if there is one, then each element's index, tag and value.
Status skip_array(Reader& in) {
  enum Tag : std::uint64_t { kString, kInteger, kDouble, kShortString };
  const std::uint64_t count = TRY(in.length());
  if (TRY(in.length()) != 0) TRY(in.length());
  for (std::uint64_t i = 0; i < count; ++i) {
    TRY(in.length());
    const std::uint64_t tag = TRY(in.length());
    if (tag > kShortString) return Error{"an array is damaged"};
    TRY(tag == kInteger || tag == kDouble ? in.raw(8) : in.string());
  }
  return {};
}

}  // namespace redoubt::rdb
