#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/base/time.h"

namespace redoubt::server {

class UntypedIndex;

enum class ValueType : std::uint8_t { kString, kList, kSet, kSortedSet, kHash, kStream, kBloom, kCuckoo, kVectorSet };

std::string_view type_name(ValueType type);  // As TYPE answers.

// A value that does not fit in its key's record. Each subclass also has `static constexpr ValueType kType`.
// Its destructor may run on another thread, so it must share nothing.
class Object {
 public:
  virtual ~Object() = default;

  virtual ValueType type() const = 0;
  virtual std::string_view encoding() const = 0;  // Redis's nearest name, for OBJECT ENCODING.
  // Bytes, this object included. A large value may estimate from `samples` elements; 0 means all of them.
  virtual std::size_t memory_usage(std::size_t samples) const = 0;
  // Roughly how many allocations the destructor frees, in constant time.
  virtual std::size_t free_effort() const = 0;
  virtual std::unique_ptr<Object> clone() const = 0;
  // No part of the value, such as a hash field, expires before this.
  virtual std::optional<UnixMillis> next_deadline() const { return std::nullopt; }
  // Starts loading a packed value. A large one gives its index of members instead, if it has one.
  virtual const UntypedIndex* prefetch() const { return nullptr; }
  // Moves a few blocks out of sparse slabs, and returns the next cursor. A whole pass goes from 0 back to 0.
  virtual std::uint32_t compact(std::uint32_t /*cursor*/) { return 0; }
};

}  // namespace redoubt::server
