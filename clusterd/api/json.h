#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace redoubt::clusterd {

namespace json = boost::json;

std::string to_text(const json::value& value);

// Any bytes as text that JSON and terminals can carry: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view bytes);

template <typename T>
json::value or_null(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

inline json::value text_or_null(std::string_view text) { return text.empty() ? json::value() : json::value(text); }

template <typename Range>
json::array to_array(const Range& values) {
  return json::array(std::begin(values), std::end(values));
}

}  // namespace redoubt::clusterd
