#include "server/engine/args.h"

#include <cmath>
#include <limits>

namespace redoubt::server {
namespace {

constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

Error complain(std::string_view complaint, Error usual) {
  return complaint.empty() ? std::move(usual) : error("ERR {}", complaint);
}

Result<Timeout> checked_timeout(std::int64_t millis) {
  if (millis < 0) return error("ERR timeout is negative");
  if (millis > kMost - count_of(wall_now())) return error("ERR timeout is out of range");
  constexpr Millis kAsGoodAsForEver = std::chrono::years(100);
  return millis == 0 ? Timeout() : std::min(Millis(millis), kAsGoodAsForEver);
}

}  // namespace

Result<std::int64_t> to_integer(std::string_view text, std::string_view complaint) {
  if (const std::optional<std::int64_t> value = parse_integer(text)) return *value;
  return complain(complaint, not_an_integer());
}

Result<std::int64_t> to_integer_in(std::string_view text, std::int64_t least, std::int64_t most,
                                   std::string_view complaint) {
  const std::int64_t value = TRY(to_integer(text, complaint));
  if (value >= least && value <= most) return value;
  return complain(complaint, error("ERR value is out of range, value must between {} and {}", least, most));
}

Result<Timeout> to_timeout_from_seconds(std::string_view text) {
  const std::optional<long double> seconds = parse_long_double(text);
  if (!seconds) return error("ERR timeout is not a float or out of range");
  const long double millis = std::ceil(*seconds * 1000);
  if (millis > static_cast<long double>(kMost)) return error("ERR timeout is out of range");
  return checked_timeout(millis < 0 ? -1 : static_cast<std::int64_t>(millis));
}

Result<Timeout> to_timeout_from_millis(std::string_view text) {
  return checked_timeout(TRY(to_integer(text, "timeout is not an integer or out of range")));
}

Result<std::int64_t> Args::integer(std::string_view complaint) { return to_integer(TRY(text()), complaint); }

Result<std::int64_t> Args::integer_in(std::int64_t least, std::int64_t most, std::string_view complaint) {
  return to_integer_in(TRY(text()), least, most, complaint);
}

Result<std::int64_t> Args::count(std::string_view complaint) {
  return integer_in(0, kMost, complaint.empty() ? "value is out of range, must be positive" : complaint);
}

Result<double> Args::number(std::string_view complaint) {
  if (const std::optional<double> value = parse_double(TRY(text()))) return *value;
  return complain(complaint, not_a_float());
}

}  // namespace redoubt::server
