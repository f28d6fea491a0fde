// The process log. Control characters in a message are escaped, so users' text cannot forge a line.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>

#include "common/base/result.h"

namespace redoubt::log {

enum class Level { kDebug, kInfo, kWarning, kError, kOff };
// The values of `loglevel`, as Redis has them.
enum class Verbosity { kDebug, kVerbose, kNotice, kWarning, kNothing };

void set_level(Level level);
void set_level(Verbosity verbosity);
// Appends to `path`; an empty path means standard output.
Status open(const std::string& path);
// Hands each message to `sink` instead. Call it before any other thread logs.
void redirect(std::function<void(Level, const std::string&)> sink);
void write(Level level, fmt::string_view format, fmt::format_args values);

template <typename... Values>
void debug(fmt::format_string<Values...> format, Values&&... values) {
  write(Level::kDebug, format, fmt::make_format_args(values...));
}
template <typename... Values>
void info(fmt::format_string<Values...> format, Values&&... values) {
  write(Level::kInfo, format, fmt::make_format_args(values...));
}
template <typename... Values>
void warn(fmt::format_string<Values...> format, Values&&... values) {
  write(Level::kWarning, format, fmt::make_format_args(values...));
}
template <typename... Values>
void error(fmt::format_string<Values...> format, Values&&... values) {
  write(Level::kError, format, fmt::make_format_args(values...));
}

}  // namespace redoubt::log
