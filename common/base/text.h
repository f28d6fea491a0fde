// Byte-string helpers with Redis's exact rules, where the standard ones differ.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt {

constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

constexpr bool equals_ignore_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (ascii_lower(a[i]) != ascii_lower(b[i])) return false;
  }
  return true;
}

// Canonical decimals only: no "+", spaces, leading zeros or "-0".
std::optional<std::int64_t> parse_integer(std::string_view text);
// The whole text must be a number. Infinities pass; NaN and overflow do not.
std::optional<double> parse_double(std::string_view text);
std::optional<long double> parse_long_double(std::string_view text);

// The shortest text that reads back as `value`, as Redis prints a score.
std::string format_double(double value);
// Up to 17 decimals and no exponent, as INCRBYFLOAT stores a sum.
std::string format_long_double(long double value);

// A number's digits, without allocating.
class IntegerText {
 public:
  explicit IntegerText(std::int64_t value);
  std::string_view view() const { return {digits_, size_}; }
  operator std::string_view() const { return view(); }

 private:
  char digits_[20];
  std::uint8_t size_;
};

// Matches `*`, `?`, `[a-z]`, `[^a]` and `\x`, in time bounded by the product of the two lengths.
bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case = false);

// Splits an inline command or a config line, honouring quotes and escapes. Nothing if the quotes do not balance.
std::optional<std::vector<std::string>> split_words(std::string_view line);
// In double quotes, escaped so that split_words() reads it back.
std::string quote(std::string_view text);
std::string escape_controls(std::string_view text);
std::string to_hex(std::string_view bytes);

}  // namespace redoubt
