// Structs that are stored or sent. json.h derives their codec from the list of their fields.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace redoubt {

// As a member of a record: the fields that a newer release wrote into it, which are written back unchanged.
struct UnknownFields {
  std::string json;  // An object, or empty.

  std::vector<std::string> names() const;
  bool operator==(const UnknownFields&) const = default;
};

// As a member of a record: the fields of a newer release that were left out as it was read, at any depth. A field that
// is added within such a record should be a std::optional, which is not written until it is used.
struct SkippedFields {
  std::vector<std::string> names;  // Such as "ConfigureGroup.detection".
};

}  // namespace redoubt

// Lists every member of a struct: the structured binding does not compile if one is missing. The names are the format:
// add fields freely, since an absent one reads as its default, but never rename one.
#define REDOUBT_RECORD(Type, ...)                                                        \
  BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))                                         \
  [[maybe_unused]] inline void list_every_member([[maybe_unused]] const Type& listed_) { \
    static_assert(__VA_OPT__(!) std::is_empty_v<Type>, "list every member of " #Type);   \
    __VA_OPT__([[maybe_unused]] const auto& [__VA_ARGS__] = listed_;)                    \
  }                                                                                      \
  [[maybe_unused]] constexpr std::string_view record_name(const Type*) { return #Type; }
