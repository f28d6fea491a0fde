#include "common/resp/request_parser.h"

#include <limits>
#include <utility>

#include "common/base/text.h"

namespace redoubt::resp {
namespace {

constexpr std::size_t kLongestLine = 64 * 1024;
constexpr std::int64_t kMostLoginArguments = 10;
constexpr std::int64_t kLongestLoginArgument = 16 * 1024;

struct Length {
  enum class State : std::uint8_t { kWhole, kPartial, kInvalid, kTooLong };
  State state;
  std::int64_t value = 0;
};

Length read_any_length(std::string_view input, std::size_t& at) {
  const std::size_t end = input.find('\r', at);
  if (end == std::string_view::npos || end + 1 == input.size()) {
    return {input.size() - at > kLongestLine ? Length::State::kTooLong : Length::State::kPartial};
  }
  const std::optional<std::int64_t> value = parse_integer(input.substr(at + 1, end - at - 1));
  at = end + 2;
  return value ? Length{Length::State::kWhole, *value} : Length{Length::State::kInvalid};
}

// Reads the header line at `at` and moves past it. Nearly all have one or two digits.
inline Length read_length(std::string_view input, std::size_t& at) {
  if (input.size() - at >= 5) {
    const char* text = input.data() + at;
    const auto first = static_cast<unsigned>(text[1] - '0');
    const auto second = static_cast<unsigned>(text[2] - '0');
    if (first <= 9 && text[2] == '\r') {
      at += 4;
      return {Length::State::kWhole, first};
    }
    if (first - 1 <= 8 && second <= 9 && text[3] == '\r') {
      at += 5;
      return {Length::State::kWhole, first * 10 + second};
    }
  }
  return read_any_length(input, at);
}

Error protocol_error(std::string_view cause) { return error("ERR Protocol error: {}", cause); }

}  // namespace

Result<std::size_t> RequestParser::parse(std::string_view input, std::vector<std::string_view>& arguments,
                                         const RequestLimits& limits) {
  if (input.empty()) return 0;
  if (input.front() != '*') return parse_inline(input, arguments);
  const std::size_t held = arguments.size();
  const bool resumed = checked_bytes_ != 0;
  Result<std::size_t> size = parse_bulks(input, arguments, limits);
  const bool whole = size.ok() && *size != 0;
  if (whole && !resumed) [[likely]] {
    return *size;
  }
  arguments.resize(held);
  // The input may have moved since the first pieces came, so their views are made afresh.
  return whole ? parse_bulks(input, arguments, limits) : size;
}

Result<std::size_t> RequestParser::parse_bulks(std::string_view input, std::vector<std::string_view>& arguments,
                                               const RequestLimits& limits) {
  std::size_t at = std::exchange(checked_bytes_, 0);
  std::int64_t left = bulks_left_;
  if (at == 0) {
    const Length count = read_length(input, at);
    if (count.state == Length::State::kPartial) return 0;
    if (count.state == Length::State::kTooLong) return protocol_error("too big mbulk count string");
    if (count.state == Length::State::kInvalid || count.value > std::numeric_limits<std::int32_t>::max()) {
      return protocol_error("invalid multibulk length");
    }
    if (limits.unauthenticated && count.value > kMostLoginArguments) {
      return protocol_error("unauthenticated multibulk length");
    }
    left = count.value;
  }
  for (; left > 0 && at < input.size(); --left) {
    std::size_t body = at;
    const Length length = read_length(input, body);
    if (length.state == Length::State::kPartial) break;
    if (length.state == Length::State::kTooLong) return protocol_error("too big bulk count string");
    if (input[at] != '$') return protocol_error(fmt::format("expected '$', got '{}'", input[at]));
    if (length.state == Length::State::kInvalid || length.value < 0 || length.value > limits.max_bulk_bytes) {
      return protocol_error("invalid bulk length");
    }
    if (limits.unauthenticated && length.value > kLongestLoginArgument) {
      return protocol_error("unauthenticated bulk length");
    }
    const auto size = static_cast<std::size_t>(length.value);
    if (input.size() - body < size + 2) break;
    arguments.emplace_back(input.data() + body, size);
    at = body + size + 2;
  }
  if (left <= 0) return at;
  checked_bytes_ = at;
  bulks_left_ = left;
  return 0;
}

Result<std::size_t> RequestParser::parse_inline(std::string_view input, std::vector<std::string_view>& arguments) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) {
    if (input.size() > kLongestLine) return protocol_error("too big inline request");
    return 0;
  }
  std::optional<std::vector<std::string>> words = split_words(input.substr(0, end));
  if (!words) return protocol_error("unbalanced quotes in request");
  for (const std::string& word : inline_words_.emplace_front(std::move(*words))) arguments.emplace_back(word);
  return end + 1;
}

}  // namespace redoubt::resp
