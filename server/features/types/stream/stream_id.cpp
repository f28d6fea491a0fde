#include "server/features/types/stream/stream_id.h"

#include <algorithm>
#include <charconv>

#include "common/base/text.h"

namespace redoubt::server::stream {
namespace {

// Redis reads these with strtoull(), so spaces, a sign and zeros may come first.
std::optional<std::uint64_t> parse_part(std::string_view text) {
  if (const auto canonical = parse_integer(text)) {
    return *canonical >= 0 ? std::optional<std::uint64_t>(*canonical) : std::nullopt;
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return negative ? 0 - value : value;
}

}  // namespace

Id::Text::Text(Id id) {
  char* at = std::to_chars(digits_, digits_ + 20, id.ms).ptr;
  *at++ = '-';
  size_ = static_cast<std::uint8_t>(std::to_chars(at, at + 20, id.sequence).ptr - digits_);
}

std::optional<Id> Id::parse(std::string_view text, std::uint64_t missing_sequence) {
  constexpr std::size_t kLongest = 127;
  if (text.size() > kLongest) return std::nullopt;
  const std::size_t dash = text.find('-');
  const auto ms = parse_part(text.substr(0, dash));
  const auto sequence = dash == text.npos ? missing_sequence : parse_part(text.substr(dash + 1));
  return ms && sequence ? std::optional(Id{*ms, *sequence}) : std::nullopt;
}

std::optional<Id> Id::next() const {
  if (*this == max()) return std::nullopt;
  return sequence == UINT64_MAX ? Id{ms + 1, 0} : Id{ms, sequence + 1};
}

std::optional<Id> Id::previous() const {
  if (*this == min()) return std::nullopt;
  return sequence == 0 ? Id{ms - 1, UINT64_MAX} : Id{ms, sequence - 1};
}

}  // namespace redoubt::server::stream
