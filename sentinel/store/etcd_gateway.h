// The spelling of etcd's v3 JSON gateway.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/net/connection.h"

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

JsonObject range_of(std::string prefix);
Json wrapped(std::string_view name, JsonObject body);
Json unchanged_since(const std::string& key, std::uint64_t revision);
Json put(const std::string& key, std::string_view value);

// Whether etcd itself turned the request down, as it does when it is full.
inline bool is_refusal(const net::Disconnect& why) { return why.message.starts_with("HTTP 4"); }

}  // namespace redoubt::sentinel::etcd
