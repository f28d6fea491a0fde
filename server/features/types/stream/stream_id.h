#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace redoubt::server::stream {

// Names an entry: a time in milliseconds, and a sequence number within it.
struct Id {
  std::uint64_t ms = 0;
  std::uint64_t sequence = 0;

  // "ms-sequence", without allocating.
  class Text {
   public:
    explicit Text(Id id);
    std::string_view view() const { return {digits_, size_}; }
    operator std::string_view() const { return view(); }

   private:
    char digits_[41];
    std::uint8_t size_;
  };

  static constexpr Id min() { return {}; }
  static constexpr Id max() { return {UINT64_MAX, UINT64_MAX}; }
  // Takes "ms-sequence", or "ms" alone.
  static std::optional<Id> parse(std::string_view text, std::uint64_t missing_sequence = 0);

  auto operator<=>(const Id&) const = default;
  Text text() const { return Text(*this); }
  std::optional<Id> next() const;
  std::optional<Id> previous() const;
};

}  // namespace redoubt::server::stream
