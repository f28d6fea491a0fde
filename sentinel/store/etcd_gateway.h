// The spelling of etcd's v3 JSON gateway.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace redoubt::sentinel::etcd {

using Json = boost::json::value;
using JsonArray = boost::json::array;
using JsonObject = boost::json::object;

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

// The gateway leaves out fields that are empty, false or 0, and spells numbers as strings.
const Json& field(const Json& object, std::string_view name);
std::string_view text_of(const Json& value);
std::uint64_t number_of(const Json& value);
std::span<const Json> items_of(const Json& value);

Json parsed(std::string_view text);  // Null if it is malformed.

// The keys from `from` on, and before `until`.
struct Span {
  std::string from;
  std::string until;
};
Span only(const std::string& key);
Span starting_with(const std::string& prefix);

struct Pair {
  std::string key;
  std::optional<std::string> value;  // Nothing if the key was deleted.
  std::uint64_t revision = 0;
};
Pair pair_in(const Json& kv);

struct Write {
  std::string key;
  std::optional<std::string> value;  // Nothing deletes the key,
  std::string until;                 // and with this all those up to it.
};

// By default etcd takes 128 operations in a transaction, and one that is nested has what its parent leaves of those.
constexpr std::size_t kWritesInNest = 60;
constexpr std::size_t kMostWrites = kWritesInNest * kWritesInNest;
JsonArray requests_for(std::span<const Write> writes);

JsonObject range_of(const Span& span);
Json wrapped(std::string_view name, JsonObject body);
Json unchanged_since(const std::string& key, std::uint64_t revision);

}  // namespace redoubt::sentinel::etcd
