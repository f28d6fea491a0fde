// Distinct integers in rising order, in one allocation and in Redis's byte format: the width of each (2, 4 or 8
// bytes) and the count, as 32 bits each, then the values. The width only ever grows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "server/features/types/collection/word_variant.h"

namespace redoubt::server {

class Intset {
 public:
  static constexpr std::uintptr_t kTag = 2;
  static constexpr std::size_t kMostEntries = std::size_t{1} << 26;

  Intset() = default;  // Allocates nothing.
  Intset(const Intset& other);
  Intset(Intset&& other) noexcept { std::swap(tagged_, other.tagged_); }
  Intset& operator=(const Intset&) = delete;
  ~Intset();

  std::string_view bytes() const { return {tagged_ - kTag, byte_size(*header())}; }
  std::size_t allocated_bytes() const;
  std::size_t size() const { return header()->count; }
  std::int64_t operator[](std::size_t index) const;
  bool contains(std::int64_t value) const;

  bool insert(std::int64_t value);  // Whether it was new.
  bool erase(std::int64_t value);   // Whether it was there.

 private:
  struct alignas(8) Header {
    std::uint32_t width;
    std::uint32_t count;
  };
  static constexpr Header kEmpty = {2, 0};
  static std::size_t byte_size(Header header) { return sizeof header + std::size_t{header.width} * header.count; }

  const Header* header() const { return reinterpret_cast<const Header*>(tagged_ - kTag); }
  Header* block() const { return header() == &kEmpty ? nullptr : const_cast<Header*>(header()); }
  std::size_t lower_bound(std::int64_t value) const;
  char* reshape(Header shape);  // Returns the values.
  void widen(std::uint32_t width);

  const char* tagged_ = reinterpret_cast<const char*>(&kEmpty) + kTag;
};

template <>
inline constexpr std::uintptr_t kWordTag<Intset> = Intset::kTag;

}  // namespace redoubt::server
