#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <string_view>

// Lists the fields of a struct that is stored or sent; json.h derives its codec from them. The names are the format:
// add fields freely, since an absent one reads as its default, but never rename one.
#define REDOUBT_RECORD(Type, ...)                \
  BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__)) \
  [[maybe_unused]] constexpr std::string_view record_name(const Type*) { return #Type; }
