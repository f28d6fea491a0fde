#include "common/packed/listpack.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "common/base/allocation.h"
#include "common/memory/blocks.h"

namespace redoubt {

namespace entry = listpack_entry;

namespace {

bool in_slab(std::size_t bytes) { return bytes <= blocks::kLargestInSlab; }

// For a listpack that is too large for a slab, before and after.
std::uint8_t* reallocate(std::uint8_t* data, std::size_t bytes) {
  return static_cast<std::uint8_t*>(check_allocation(std::realloc(data, bytes), bytes));
}

}  // namespace

Listpack::Listpack(const Listpack& other) { append(other); }

Listpack::~Listpack() {
  if (data_ != kEmpty) blocks::release(const_cast<std::uint8_t*>(data_), byte_size());
}

Result<Listpack> Listpack::parse(std::string_view bytes) {
  const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (bytes.size() < sizeof kEmpty || entry::load<std::uint32_t>(data) != bytes.size()) {
    return Error{"a listpack's length is wrong"};
  }
  const std::uint8_t* const end = data + bytes.size() - 1;
  if (*end != entry::kEnd) return Error{"a listpack has no end mark"};
  Listpack pack;
  std::size_t count = 0;
  std::size_t copied = 0;
  const std::uint8_t* uncopied = data + kHeaderBytes;
  for (const std::uint8_t* at = uncopied; at != end; ++count) {
    const auto size = entry::checked_size_at(at, static_cast<std::size_t>(end - at));
    if (!size) return Error{"a listpack has a damaged entry"};
    if (*size != entry::size_at(at)) {
      pack.append_encoded(Iterator(uncopied), Iterator(at), count - copied);
      pack.push_back(entry::decode(at));
      uncopied = at + *size;
      copied = count + 1;
    }
    at += *size;
  }
  const std::size_t claimed = entry::load<std::uint16_t>(data + 4);
  if (claimed != kUnknownCount && claimed != count) return Error{"a listpack's count is wrong"};
  pack.append_encoded(Iterator(uncopied), Iterator(end), count - copied);
  return pack;
}

std::size_t Listpack::allocated_bytes() const {
  if (data_ == kEmpty) return 0;
  return in_slab(byte_size()) ? blocks::cost_of(byte_size()) : malloc_usable_size(const_cast<std::uint8_t*>(data_));
}

void Listpack::compact() {
  if (void* const copy = data_ == kEmpty ? nullptr : blocks::denser_copy(data_, byte_size())) {
    const std::uint8_t* const old = std::exchange(data_, static_cast<std::uint8_t*>(copy));
    blocks::release(const_cast<std::uint8_t*>(old), byte_size());
  }
}

std::size_t Listpack::count_by_walking() const {
  std::size_t count = 0;
  for (Iterator at = begin(), last = end(); at != last; ++at) ++count;
  return count;
}

Listpack::Iterator Listpack::at(std::size_t index) const {
  const std::size_t count = stored_count();
  return count == kUnknownCount || index <= count / 2 ? begin().next(index) : end().previous(count - index);
}

Listpack::Iterator Listpack::find(std::string_view text, std::size_t stride) const {
  const Element number = Element(text).compacted();
  const Iterator last = end();
  for (Iterator at = begin(); at != last; at = at.next(stride)) {
    const Element element = *at;
    if (element.is_integer()) {
      if (number.is_integer() && number.integer() == element.integer()) return at;
    } else if (const std::string_view bytes = element.bytes(); bytes.size() == text.size()) {
      // Names mostly share a prefix, so the last byte settles most comparisons without a call.
      if (text.empty() || (bytes.back() == text.back() && bytes == text)) return at;
    }
  }
  return last;
}

std::uint8_t* Listpack::resize_range(std::size_t offset, std::size_t old_bytes, std::size_t new_bytes,
                                     std::size_t count) {
  const std::size_t old_total = byte_size();
  const std::size_t total = old_total - old_bytes + new_bytes;
  REDOUBT_CHECK(total <= UINT32_MAX);
  const std::size_t capacity = allocated_bytes();
  const std::size_t tail = old_total - offset - old_bytes;
  auto* data = const_cast<std::uint8_t*>(data_);
  if (data_ != kEmpty && !in_slab(old_total) && !in_slab(total)) {
    if (total > capacity) data = reallocate(data, total);
    if (new_bytes != old_bytes) std::memmove(data + offset + new_bytes, data + offset + old_bytes, tail);
    // Some slack stays, so that a push and a pop at the edge of a size class do not both reallocate.
    if (total < old_total && total + total / 4 + 16 < capacity) data = reallocate(data, total);
  } else if (blocks::cost_of(total) != capacity) {
    data = static_cast<std::uint8_t*>(blocks::allocate(total));
    std::memcpy(data, data_, offset);
    std::memcpy(data + offset + new_bytes, data_ + offset + old_bytes, tail);
    if (data_ != kEmpty) blocks::release(const_cast<std::uint8_t*>(data_), old_total);
  } else if (new_bytes != old_bytes) {
    std::memmove(data + offset + new_bytes, data + offset + old_bytes, tail);
  }
  const auto stored_total = static_cast<std::uint32_t>(total);
  const auto stored_count = static_cast<std::uint16_t>(std::min(count, kUnknownCount));
  std::memcpy(data, &stored_total, sizeof stored_total);
  std::memcpy(data + 4, &stored_count, sizeof stored_count);
  data_ = data;
  return data + offset;
}

Listpack::Iterator Listpack::splice(Iterator first, std::size_t count, std::span<const Element> elements) {
  std::size_t new_bytes = 0;
  for (const Element element : elements) new_bytes += cost_of(element);
  const auto old_bytes = static_cast<std::size_t>(first.next(count).at_ - first.at_);
  const std::size_t old_count = count > elements.size() ? size() : stored_count();
  std::uint8_t* const start = resize_range(offset_of(first), old_bytes, new_bytes, old_count + elements.size() - count);
  std::uint8_t* at = start;
  for (const Element element : elements) at = entry::encode(at, element.compacted());
  return Iterator(start);
}

void Listpack::append_encoded(Iterator first, Iterator last, std::size_t count) {
  if (first == last) return;
  const auto bytes = static_cast<std::size_t>(last.at_ - first.at_);
  std::memcpy(resize_range(byte_size() - 1, 0, bytes, stored_count() + count), first.at_, bytes);
}

void Listpack::append(const Listpack& other) { append_encoded(other.begin(), other.end(), other.stored_count()); }

Listpack Listpack::split(Iterator first) {
  std::size_t count = 0;
  for (Iterator at = first, last = end(); at != last; ++at) ++count;
  Listpack tail;
  tail.append_encoded(first, end(), count);
  resize_range(offset_of(first), static_cast<std::size_t>(end().at_ - first.at_), 0, size() - count);
  return tail;
}

}  // namespace redoubt
