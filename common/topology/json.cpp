#include "common/topology/json.h"

#include <boost/algorithm/hex.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "common/base/text.h"

namespace redoubt::json {

std::string print(const Value& value) { return boost::json::serialize(value); }

Result<Value> parse(std::string_view text) {
  boost::json::error_code failure;
  Value value = boost::json::parse(text, failure);
  if (failure) return error("malformed JSON: {}", failure.message());
  return value;
}

std::string enumerator_name(std::string_view identifier) {
  std::string name;
  for (const char c : identifier.substr(1)) {
    if (c != ascii_lower(c) && !name.empty()) name += '_';
    name += ascii_lower(c);
  }
  return name;
}

void write_text(Value& out, const std::string& text) {
  unsigned char bits = 0;
  for (const char c : std::string_view(text)) bits |= static_cast<unsigned char>(c);
  if (bits < 0x80) {
    out.emplace_string() = text;
  } else {
    out.emplace_object()["hex"] = to_hex(text);
  }
}

bool read_text(const Value& in, std::string& text) {
  if (in.is_string()) {
    text = std::string_view(in.get_string());
    return true;
  }
  const Value* hex = in.is_object() ? in.get_object().if_contains("hex") : nullptr;
  if (hex == nullptr || !hex->is_string()) return false;
  try {
    text = boost::algorithm::unhex(std::string(hex->get_string()));
  } catch (const boost::algorithm::hex_decode_error&) {
    return false;
  }
  return true;
}

}  // namespace redoubt::json
