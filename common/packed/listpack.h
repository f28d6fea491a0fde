// A sequence of strings and integers in one allocation, in the byte format that Redis calls a listpack, so that
// values save and load by copying.
// - Layout: total bytes (32 bits), count (16 bits, saturating), entries, 0xFF. An entry is a tag, its data, and its
//   own length again, for walking backwards.
// - The bytes are always well formed: outside input comes in only through parse().
// - Any change invalidates iterators and elements, except for the iterator that it returns. An element passed in must
//   not point into the same listpack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "common/base/prefetch.h"
#include "common/base/result.h"
#include "common/packed/element.h"
#include "common/packed/listpack_entry.h"

namespace redoubt {

class Listpack {
 public:
  // The format allows 4 GB. Owners check fits() and change to another form well before that.
  static constexpr std::size_t kMostBytes = std::size_t{1} << 30;

  class Iterator {
   public:
    Iterator() = default;
    Element operator*() const { return listpack_entry::decode(at_); }
    Iterator& operator++() {
      at_ += listpack_entry::size_at(at_);
      return *this;
    }
    Iterator& operator--() {
      at_ = listpack_entry::before(at_);
      return *this;
    }
    // Reads an element and steps past it.
    Element take() {
      const Element element = **this;
      ++*this;
      return element;
    }
    Iterator next(std::size_t steps = 1) const {
      Iterator moved = *this;
      for (; steps > 0; --steps) ++moved;
      return moved;
    }
    Iterator previous(std::size_t steps = 1) const {
      Iterator moved = *this;
      for (; steps > 0; --steps) --moved;
      return moved;
    }
    auto operator<=>(const Iterator&) const = default;

   private:
    friend class Listpack;
    explicit Iterator(const std::uint8_t* at) : at_(at) {}
    const std::uint8_t* at_ = nullptr;
  };

  Listpack() = default;  // Allocates nothing.
  Listpack(const Listpack& other);
  Listpack(Listpack&& other) noexcept : data_(std::exchange(other.data_, kEmpty)) {}
  Listpack& operator=(Listpack other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~Listpack();

  // Copies untrusted bytes, once every length in them has been checked.
  static Result<Listpack> parse(std::string_view bytes);

  std::string_view bytes() const { return {reinterpret_cast<const char*>(data_), byte_size()}; }
  std::size_t byte_size() const { return listpack_entry::load<std::uint32_t>(data_); }
  std::size_t allocated_bytes() const;
  void compact();  // Leaves a sparse slab, if it is in one.
  void prefetch() const {
    prefetch_memory(data_);
    prefetch_memory(data_ + 64);
  }
  bool fits(std::size_t more_bytes) const { return byte_size() + more_bytes <= kMostBytes; }
  bool empty() const { return begin() == end(); }
  std::size_t size() const { return stored_count() == kUnknownCount ? count_by_walking() : stored_count(); }

  // The bytes that an element would add.
  static std::size_t cost_of(Element element) { return listpack_entry::encoded_size(element.compacted()); }

  Iterator begin() const { return Iterator(data_ + kHeaderBytes); }
  Iterator end() const { return Iterator(data_ + byte_size() - 1); }
  Iterator at(std::size_t index) const;  // Walks from the nearer end. An index of size() gives end().
  std::size_t offset_of(Iterator position) const { return static_cast<std::size_t>(position.at_ - data_); }

  // Looks at every `stride`th element from the first; size() must be a multiple of it. Gives end() if there is none.
  Iterator find(std::string_view text, std::size_t stride = 1) const;

  // Replaces `count` elements from `first` on. Returns the position that `first` had.
  Iterator splice(Iterator first, std::size_t count, std::span<const Element> elements);
  Iterator insert(Iterator before, Element element) { return splice(before, 0, {&element, 1}); }
  Iterator insert(Iterator before, std::initializer_list<Element> elements) { return splice(before, 0, elements); }
  Iterator replace(Iterator position, Element element) { return splice(position, 1, {&element, 1}); }
  Iterator erase(Iterator first, std::size_t count = 1) { return splice(first, count, {}); }
  void push_back(Element element) { insert(end(), element); }
  void append(std::initializer_list<Element> elements) { insert(end(), elements); }
  void append(const Listpack& other);
  // Moves the elements from `first` on into a new listpack.
  Listpack split(Iterator first);

 private:
  static constexpr std::size_t kHeaderBytes = 6;
  static constexpr std::size_t kUnknownCount = 0xFFFF;
  alignas(8) static constexpr std::uint8_t kEmpty[] = {7, 0, 0, 0, 0, 0, listpack_entry::kEnd};

  std::size_t stored_count() const { return listpack_entry::load<std::uint16_t>(data_ + 4); }
  std::size_t count_by_walking() const;
  // Makes a range of bytes longer or shorter, for the caller to fill, and records the new count.
  std::uint8_t* resize_range(std::size_t offset, std::size_t old_bytes, std::size_t new_bytes, std::size_t count);
  void append_encoded(Iterator first, Iterator last, std::size_t count);

  const std::uint8_t* data_ = kEmpty;
};

}  // namespace redoubt
