#include "server/features/types/set/intset.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/base/allocation.h"
#include "common/base/check.h"
#include "server/data/keyspace/allocator.h"

namespace redoubt::server {
namespace {

std::uint32_t width_of(std::int64_t value) {
  if (value == static_cast<std::int16_t>(value)) return 2;
  return value == static_cast<std::int32_t>(value) ? 4 : 8;
}

// Calls `use` with the values as an array of their own type.
template <typename Use>
auto with_values(const void* values, std::uint32_t width, Use use) {
  if (width == 2) return use(static_cast<const std::int16_t*>(values));
  if (width == 4) return use(static_cast<const std::int32_t*>(values));
  return use(static_cast<const std::int64_t*>(values));
}

}  // namespace

Intset::Intset(const Intset& other) {
  std::memcpy(reshape(*other.header()), other.header() + 1, other.bytes().size() - sizeof(Header));
}

Intset::~Intset() { std::free(block()); }

std::size_t Intset::allocated_bytes() const { return allocation_size(block()); }

std::int64_t Intset::operator[](std::size_t index) const {
  return with_values(header() + 1, header()->width, [&](const auto* values) { return std::int64_t{values[index]}; });
}

std::size_t Intset::lower_bound(std::int64_t value) const {
  return with_values(header() + 1, header()->width, [&](const auto* values) {
    return static_cast<std::size_t>(std::lower_bound(values, values + size(), value) - values);
  });
}

bool Intset::contains(std::int64_t value) const {
  const std::size_t index = lower_bound(value);
  return index < size() && (*this)[index] == value;
}

char* Intset::reshape(Header shape) {
  auto* const resized =
      static_cast<Header*>(check_allocation(std::realloc(block(), byte_size(shape)), byte_size(shape)));
  *resized = shape;
  tagged_ = reinterpret_cast<char*>(resized) + kTag;
  return reinterpret_cast<char*>(resized + 1);
}

void Intset::widen(std::uint32_t width) {
  Intset wider;
  char* const values = wider.reshape({width, header()->count});
  for (std::size_t i = 0; i < size(); ++i) {
    const std::int64_t value = (*this)[i];
    std::memcpy(values + i * width, &value, width);
  }
  std::swap(tagged_, wider.tagged_);
}

bool Intset::insert(std::int64_t value) {
  const std::size_t index = lower_bound(value);
  if (index < size() && (*this)[index] == value) return false;
  if (width_of(value) > header()->width) widen(width_of(value));
  const auto [width, count] = *header();
  char* const at = reshape({width, count + 1}) + index * width;
  std::memmove(at + width, at, (count - index) * width);
  std::memcpy(at, &value, width);
  return true;
}

bool Intset::erase(std::int64_t value) {
  const std::size_t index = lower_bound(value);
  if (index == size() || (*this)[index] != value) return false;
  const auto [width, count] = *header();
  char* const at = reinterpret_cast<char*>(block() + 1) + index * width;
  std::memmove(at, at + width, (count - index - 1) * width);
  reshape({width, count - 1});
  return true;
}

}  // namespace redoubt::server
