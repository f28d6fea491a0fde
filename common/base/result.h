// Failures that clients, peers and disks can cause are values. Bugs use REDOUBT_CHECK; only start-up throws.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "common/base/check.h"

namespace redoubt {

// In the storage node the message is the whole error reply, code first: "ERR syntax error".
struct Error {
  std::string message;
  bool operator==(const Error&) const = default;
};

[[gnu::cold]] Error format_error(fmt::string_view format, fmt::format_args values);

template <typename... Values>
[[nodiscard]] Error error(fmt::format_string<Values...> format, Values&&... values) {
  return format_error(format, fmt::make_format_args(values...));
}

// "<what>: <the text of errno>".
[[nodiscard]] Error errno_error(std::string_view what);

template <typename T, typename E = Error>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result> &&
             !std::is_same_v<std::remove_cvref_t<U>, E>)
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(E failure) : error_(std::move(failure)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  const E& error() const { return *error_; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  T take() {
    REDOUBT_CHECK(ok());
    return std::move(*value_);
  }

 private:
  std::optional<T> value_;
  std::optional<E> error_;
};

template <typename E>
class [[nodiscard]] Result<void, E> {
 public:
  Result() {}  // User-provided, so that `return {};` does not zero the error's storage.
  Result(E failure) : error_(std::move(failure)) {}

  bool ok() const { return !error_.has_value(); }
  explicit operator bool() const { return ok(); }
  const E& error() const { return *error_; }
  void take() const { REDOUBT_CHECK(ok()); }

 private:
  std::optional<E> error_;
};

using Status = Result<void>;

// A program cannot start. main() prints the message as one line and exits non-zero.
class StartupError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw StartupError(result.error().message);
  return result.take();
}

}  // namespace redoubt

// Yields a Result's value, or returns its error from the enclosing function.
#define TRY(...)                    \
  ({                                \
    auto tried = (__VA_ARGS__);     \
    if (!tried.ok()) [[unlikely]] { \
      return tried.error();         \
    }                               \
    tried.take();                   \
  })
