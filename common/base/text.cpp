#include "common/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace redoubt {
namespace {

constexpr std::string_view kEscapeLetters = "nrtba";
constexpr std::string_view kEscapedBytes = "\n\r\t\b\a";

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

template <typename Float>
std::optional<Float> parse_with(Float (*convert)(const char*, char**), std::string_view text) {
  constexpr std::size_t kLongest = 5 * 1024;
  if (text.empty() || text.size() >= kLongest || is_space(text.front())) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float value = convert(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(value)) return std::nullopt;
  return value;
}

// Tests `c` against the pattern element at `at`, which is not `*`, and moves past the element.
bool match_element(std::string_view pattern, std::size_t& at, char c, bool ignore_case) {
  const auto fold = [&](char letter) { return ignore_case ? ascii_lower(letter) : letter; };
  const char first = pattern[at++];
  if (first == '?') return true;
  if (first == '\\' && at < pattern.size()) return fold(pattern[at++]) == fold(c);
  if (first != '[') return fold(first) == fold(c);

  const bool negated = at < pattern.size() && pattern[at] == '^';
  if (negated) ++at;
  bool found = false;
  for (; at < pattern.size() && pattern[at] != ']'; ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      found |= pattern[++at] == c;
    } else if (at + 2 < pattern.size() && pattern[at + 1] == '-') {
      const auto [low, high] = std::minmax({fold(pattern[at]), fold(pattern[at + 2])});
      found |= fold(c) >= low && fold(c) <= high;
      at += 2;
    } else {
      found |= fold(pattern[at]) == fold(c);
    }
  }
  if (at < pattern.size()) ++at;
  return found != negated;
}

// Reads the escape whose backslash is at the front of `rest`.
char take_escape(std::string_view& rest) {
  unsigned char byte = 0;
  if (rest.size() >= 4 && rest[1] == 'x' && std::from_chars(&rest[2], &rest[3] + 1, byte, 16).ptr == &rest[3] + 1) {
    rest.remove_prefix(4);
    return static_cast<char>(byte);
  }
  const char letter = rest[1];
  rest.remove_prefix(2);
  const std::size_t known = kEscapeLetters.find(letter);
  return known == std::string_view::npos ? letter : kEscapedBytes[known];
}

bool take_quoted(std::string_view& rest, std::string& word) {
  const char mark = rest.front();
  rest.remove_prefix(1);
  while (!rest.empty() && rest.front() != mark) {
    if (rest.front() == '\\' && rest.size() > 1 && (mark == '"' || rest[1] == mark)) {
      word += take_escape(rest);
    } else {
      word += rest.front();
      rest.remove_prefix(1);
    }
  }
  if (rest.empty()) return false;
  rest.remove_prefix(1);
  return rest.empty() || is_space(rest.front());
}

void append_escaped(std::string& out, char c) {
  const std::size_t known = kEscapedBytes.find(c);
  if (known == std::string_view::npos) {
    out += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  } else {
    out += {'\\', kEscapeLetters[known]};
  }
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = ascii_lower(c);
  return lowered;
}

std::string to_upper(std::string_view text) {
  std::string raised(text);
  for (char& c : raised) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return raised;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.empty() || text.size() > 20 || (text.size() > 1 && text[text[0] == '-' ? 1 : 0] == '0')) return std::nullopt;
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure == std::errc() && end == text.end() && !std::isnan(value)) return value;
  return parse_with(std::strtod, text);  // Also reads "+inf" and hexadecimal.
}

std::optional<long double> parse_long_double(std::string_view text) { return parse_with(std::strtold, text); }

std::string format_double(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (value == 0) return std::signbit(value) ? "-0" : "0";
  if (std::fabs(value) <= 0x1p62 && value == std::trunc(value)) return std::to_string(static_cast<std::int64_t>(value));

  char buffer[32];
  const std::string_view scientific(
      buffer, std::to_chars(buffer, buffer + sizeof buffer, std::fabs(value), std::chars_format::scientific).ptr);
  const std::size_t mark = scientific.find('e');
  int exponent = 0;
  std::from_chars(&scientific[mark + (scientific[mark + 1] == '+' ? 2 : 1)], scientific.end(), exponent);
  std::string digits(scientific.substr(0, mark));
  std::erase(digits, '.');
  const int count = static_cast<int>(digits.size());
  const int last_place = exponent - count + 1;

  std::string text = value < 0 ? "-" : "";
  if (last_place >= 0 && exponent < count + 7) return text + digits + std::string(last_place, '0');
  if (last_place < 0 && (last_place > -7 || std::abs(exponent) < 4)) {
    if (exponent < 0) return text + "0." + std::string(-exponent - 1, '0') + digits;
    return text + digits.insert(exponent + 1, ".");
  }
  return fmt::format("{}{}e{:+}", text, scientific.substr(0, mark), exponent);
}

std::string format_long_double(long double value) {
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  char buffer[5 * 1024];
  std::string_view text(buffer, std::snprintf(buffer, sizeof buffer, "%.17Lf", value));
  while (text.ends_with('0')) text.remove_suffix(1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

IntegerText::IntegerText(std::int64_t value)
    : size_(static_cast<std::uint8_t>(std::to_chars(digits_, digits_ + sizeof digits_, value).ptr - digits_)) {}

bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case) {
  // Only the latest star ever needs another try: it can absorb whatever an earlier one could.
  std::size_t after_star = std::string_view::npos;
  std::size_t star_reach = 0;
  std::size_t at = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      if (at == pattern.size()) return true;
      star_reach = i;
    } else if (at < pattern.size() && match_element(pattern, at, text[i], ignore_case)) {
      ++i;
    } else if (after_star == std::string_view::npos) {
      return false;
    } else {
      at = after_star;
      i = ++star_reach;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !is_space(line.front())) {
      if (line.front() == '"' || line.front() == '\'') {
        if (!take_quoted(line, word)) return std::nullopt;
      } else {
        word += line.front();
        line.remove_prefix(1);
      }
    }
  }
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c >= ' ' && c <= '~') {
      quoted += c;
    } else {
      append_escaped(quoted, c);
    }
  }
  return quoted + '"';
}

std::string escape_controls(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      append_escaped(escaped, c);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

}  // namespace redoubt
