#pragma once

#include <span>

#include "server/data/keyspace/object.h"

namespace redoubt::server {

// A string too long for its record. The bytes follow the object in the same allocation.
class LongString final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kString;

  static std::unique_ptr<LongString> make(std::string_view bytes, std::size_t capacity = 0);
  static void operator delete(void* allocation);

  std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size_}; }
  std::span<char> bytes() { return {reinterpret_cast<char*>(this + 1), size_}; }
  std::size_t capacity() const { return capacity_; }
  void set_size(std::size_t size) { size_ = size; }  // Within the capacity. New bytes are not cleared.

  ValueType type() const override { return kType; }
  std::string_view encoding() const override { return "raw"; }
  std::size_t memory_usage(std::size_t) const override { return sizeof *this + capacity_; }
  std::size_t free_effort() const override { return capacity_ >> 16; }  // Unmapping pages takes time too.
  std::unique_ptr<Object> clone() const override { return make(view()); }

 private:
  LongString(std::size_t size, std::size_t capacity) : size_(size), capacity_(capacity) {}

  std::size_t size_;
  std::size_t capacity_;
};

}  // namespace redoubt::server
