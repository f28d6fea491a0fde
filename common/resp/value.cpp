#include "common/resp/value.h"

#include "common/base/text.h"

namespace redoubt::resp {
namespace {

using Type = Value::Type;

constexpr int kDeepestNesting = 128;

Result<bool> read_value(std::string_view& input, Value& value, int depth);

Result<std::int64_t> read_number(std::string_view line) {
  const std::optional<std::int64_t> number = parse_integer(line);
  if (!number) return error("bad number {} in a reply", quote(line.substr(0, 32)));
  return *number;
}

Result<bool> read_string(std::string_view& input, std::int64_t size, Type type, Value& value) {
  if (size < 0) return true;
  if (input.size() < static_cast<std::size_t>(size) + 2) return false;
  value = {.type = type, .text = std::string(input.substr(0, size))};
  input.remove_prefix(size + 2);
  return true;
}

Result<bool> read_items(std::string_view& input, std::int64_t count, Type type, Value& value, int depth) {
  if (depth == kDeepestNesting) return error("a reply is nested too deeply");
  value.type = count < 0 ? Type::kNullArray : type;
  for (std::int64_t i = 0; i < count; ++i) {
    for (int half = type == Type::kMap ? 2 : 1; half > 0; --half) {
      if (!TRY(read_value(input, value.items.emplace_back(), depth + 1))) return false;
    }
  }
  return true;
}

Result<bool> read_value(std::string_view& input, Value& value, int depth) {
  const std::size_t end = input.find("\r\n");
  if (end == std::string_view::npos) return false;
  if (end == 0) return error("an empty line in a reply");
  const char mark = input.front();
  const std::string_view line = input.substr(1, end - 1);
  input.remove_prefix(end + 2);
  const auto scalar = [&](Type type, std::int64_t integer = 0) {
    value = {.type = type, .text = std::string(line), .integer = integer};
    return true;
  };
  switch (mark) {
    case '+':
      return scalar(Type::kSimple);
    case '-':
      return scalar(Type::kError);
    case ',':
      return scalar(Type::kDouble);
    case '(':
      return scalar(Type::kBigNumber);
    case '_':
      return scalar(Type::kNull);
    case '#':
      return scalar(Type::kBoolean, line == "t" ? 1 : 0);
    case ':':
      return scalar(Type::kInteger, TRY(read_number(line)));
    case '$':
      return read_string(input, TRY(read_number(line)), Type::kBulk, value);
    case '=':
      return read_string(input, TRY(read_number(line)), Type::kVerbatim, value);
    case '!':
      return read_string(input, TRY(read_number(line)), Type::kError, value);
    case '*':
      return read_items(input, TRY(read_number(line)), Type::kArray, value, depth);
    case '%':
      return read_items(input, TRY(read_number(line)), Type::kMap, value, depth);
    case '~':
      return read_items(input, TRY(read_number(line)), Type::kSet, value, depth);
    case '>':
      return read_items(input, TRY(read_number(line)), Type::kPush, value, depth);
    default:
      return error("unexpected {} at the start of a reply", quote({&mark, 1}));
  }
}

}  // namespace

Result<std::optional<Value>> take_value(std::string_view& input) {
  std::string_view rest = input;
  Value value;
  if (!TRY(read_value(rest, value, 0))) return std::nullopt;
  input = rest;
  return value;
}

Result<std::optional<Value>> take_value(ByteBuffer& input) {
  std::string_view rest = input.view();
  std::optional<Value> value = TRY(take_value(rest));
  input.consume(input.size() - rest.size());
  return value;
}

}  // namespace redoubt::resp
