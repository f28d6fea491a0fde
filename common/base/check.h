#pragma once

namespace redoubt {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace redoubt

// Stops the program on a bug of our own, in release builds too. Never use it on a peer's input.
#define REDOUBT_CHECK(condition) \
  (__builtin_expect(!!(condition), 1) ? void() : ::redoubt::check_failed(#condition, __FILE__, __LINE__))
