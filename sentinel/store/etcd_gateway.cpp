#include "sentinel/store/etcd_gateway.h"

#include <openssl/evp.h>

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::sentinel::etcd {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  bytes.resize(static_cast<std::size_t>(std::max(0, size - padding)));
  return bytes;
}

const Json& field(const Json& object, std::string_view name) {
  static const Json absent;
  const Json* found = object.is_object() ? object.get_object().if_contains(name) : nullptr;
  return found != nullptr ? *found : absent;
}

std::string_view text_of(const Json& value) { return value.is_string() ? std::string_view(value.get_string()) : ""; }
std::uint64_t number_of(const Json& value) {
  return static_cast<std::uint64_t>(parse_integer(text_of(value)).value_or(0));
}

std::span<const Json> items_of(const Json& value) {
  if (!value.is_array()) return {};
  return {value.get_array().data(), value.get_array().size()};
}

JsonObject range_of(std::string prefix) {
  JsonObject range{{"key", to_base64(prefix)}};
  ++prefix.back();
  range["range_end"] = to_base64(prefix);
  return range;
}

Json wrapped(std::string_view name, JsonObject body) {
  JsonObject outer;
  outer[name] = std::move(body);
  return outer;
}

Json unchanged_since(const std::string& key, std::uint64_t revision) {
  return JsonObject{{"key", to_base64(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}};
}

Json put(const std::string& key, std::string_view value) {
  return wrapped("request_put", {{"key", to_base64(key)}, {"value", to_base64(value)}});
}

}  // namespace redoubt::sentinel::etcd
