#include "sentinel/store/etcd_gateway.h"

#include <openssl/evp.h>

#include <algorithm>
#include <boost/json/parse.hpp>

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

Json parsed(std::string_view text) {
  boost::json::error_code malformed;
  return boost::json::parse(text, malformed);
}

Span only(const std::string& key) { return {key, key + '\0'}; }

Span starting_with(const std::string& prefix) {
  std::string until = prefix;
  while (until.ends_with('\xff')) until.pop_back();
  ++until.back();
  return {prefix, std::move(until)};
}

Pair pair_in(const Json& kv) {
  return {from_base64(text_of(field(kv, "key"))), from_base64(text_of(field(kv, "value"))),
          number_of(field(kv, "mod_revision"))};
}

JsonArray requests_for(std::span<const Write> writes) {
  JsonArray requests;
  if (writes.size() > kWritesInNest) {
    for (; !writes.empty(); writes = writes.subspan(std::min(writes.size(), kWritesInNest))) {
      JsonObject nest;
      nest["success"] = requests_for(writes.first(std::min(writes.size(), kWritesInNest)));
      requests.push_back(wrapped("request_txn", std::move(nest)));
    }
  }
  for (const Write& write : writes) {
    JsonObject request;
    request["key"] = to_base64(write.key);
    if (write.value) request["value"] = to_base64(*write.value);
    if (!write.until.empty()) request["range_end"] = to_base64(write.until);
    requests.push_back(wrapped(write.value ? "request_put" : "request_delete_range", std::move(request)));
  }
  return requests;
}

JsonObject range_of(const Span& span) { return {{"key", to_base64(span.from)}, {"range_end", to_base64(span.until)}}; }

Json wrapped(std::string_view name, JsonObject body) {
  JsonObject outer;
  outer[name] = std::move(body);
  return outer;
}

Json unchanged_since(const std::string& key, std::uint64_t revision) {
  return JsonObject{{"key", to_base64(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}};
}

}  // namespace redoubt::sentinel::etcd
