#include "common/topology/json.h"

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "common/base/text.h"

namespace redoubt::json {
namespace {

// Every message that the record travels in must stay within the parser's limit of 32 levels.
constexpr int kDeepestKept = 8;

// The parser does not read every fraction back as it was written.
bool can_keep(const Value& value, int levels) {
  if (!value.is_structured()) return !value.is_double();
  if (levels == 0) return false;
  const auto fits = [&](const Value& inner) { return can_keep(inner, levels - 1); };
  if (value.is_array()) return std::ranges::all_of(value.get_array(), fits);
  return std::ranges::all_of(value.get_object(), [&](const auto& field) { return fits(field.value()); });
}

}  // namespace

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

void read_unknown(const boost::json::object& in, std::string_view record, std::span<const std::string_view> known,
                  UnknownFields* kept, SkippedFields& skipped) {
  boost::json::object unknown;
  for (const auto& field : in) {
    const std::string_view name = field.key();
    if (std::ranges::find(known, name) != known.end()) continue;
    if (kept != nullptr && can_keep(field.value(), kDeepestKept)) {
      unknown[name] = field.value();
    } else if (!field.value().is_null()) {
      skipped.names.push_back(fmt::format("{}.{}", record, escape_controls(name)));
    }
  }
  if (!unknown.empty()) kept->json = boost::json::serialize(unknown);
}

void write_unknown(boost::json::object& out, const UnknownFields& kept) {
  if (kept.json.empty()) return;
  const Value fields = parse(kept.json).take();
  for (const auto& field : fields.as_object()) out[field.key()] = field.value();
}

}  // namespace redoubt::json
