// A reply, as a client reads it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/byte_buffer.h"
#include "common/base/result.h"

namespace redoubt::resp {

struct Value {
  enum class Type : std::uint8_t {
    kSimple,
    kError,
    kInteger,
    kBulk,
    kNull,
    kNullArray,
    kBoolean,
    kDouble,
    kBigNumber,
    kVerbatim,
    kArray,
    kMap,
    kSet,
    kPush,
  };

  Type type = Type::kNull;
  std::string text;          // Strings, errors, doubles and big numbers. Verbatim text keeps its "txt:" prefix.
  std::int64_t integer = 0;  // Integers and booleans.
  std::vector<Value> items;  // A map's keys and values alternate.

  bool is_error() const { return type == Type::kError; }
  bool is_null() const { return type == Type::kNull || type == Type::kNullArray; }
};

// Takes the value at the front of `input`. Yields nothing, and leaves `input` alone, if it is not whole yet.
Result<std::optional<Value>> take_value(std::string_view& input);
Result<std::optional<Value>> take_value(ByteBuffer& input);

}  // namespace redoubt::resp
