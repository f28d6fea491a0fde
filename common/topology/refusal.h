#pragma once

#include <string>

#include "common/base/result.h"
#include "common/topology/record.h"

namespace redoubt::topology {

// Why a change was not made. The reason reaches the operator.
struct Refusal {
  enum class Kind {
    kInvalid,      // It could never be right.
    kNotFound,     // It names something that does not exist.
    kConflict,     // The present state forbids it.
    kStale,        // It was conditional on a version, epoch or revision that has moved on.
    kUnavailable,  // No majority answered in time. The change may yet take effect: read again.
  };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, kInvalid, kNotFound, kConflict, kStale, kUnavailable)

  Kind kind = Kind::kInvalid;
  std::string reason;
  std::string field;  // The input at fault, if one is.

  bool operator==(const Refusal&) const = default;
};
REDOUBT_RECORD(Refusal, kind, reason, field)

using Verdict = Result<void, Refusal>;

template <typename... Values>
Refusal invalid(std::string field, fmt::format_string<Values...> format, Values&&... values) {
  return {Refusal::Kind::kInvalid, fmt::vformat(format, fmt::make_format_args(values...)), std::move(field)};
}
template <typename... Values>
Refusal not_found(fmt::format_string<Values...> format, Values&&... values) {
  return {Refusal::Kind::kNotFound, fmt::vformat(format, fmt::make_format_args(values...))};
}
template <typename... Values>
Refusal conflict(fmt::format_string<Values...> format, Values&&... values) {
  return {Refusal::Kind::kConflict, fmt::vformat(format, fmt::make_format_args(values...))};
}
template <typename... Values>
Refusal stale(fmt::format_string<Values...> format, Values&&... values) {
  return {Refusal::Kind::kStale, fmt::vformat(format, fmt::make_format_args(values...))};
}
template <typename... Values>
Refusal unavailable(fmt::format_string<Values...> format, Values&&... values) {
  return {Refusal::Kind::kUnavailable, fmt::vformat(format, fmt::make_format_args(values...))};
}

}  // namespace redoubt::topology
