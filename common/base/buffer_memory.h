// Counts the memory that holds no data: bytes in transit, and what is kept about clients.
// - Every ByteBuffer is counted, and so is every container that is declared here.
// - The count is of the allocator's own sizes, so it can be subtracted from the allocator's total.
// - Any thread may allocate and free.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <new>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace redoubt {
class ByteBuffer;
}

namespace redoubt::buffer {

std::size_t bytes_in_use();

// As malloc, realloc and free.
void* allocate(std::size_t bytes);
void* reallocate(void* allocation, std::size_t bytes);
void release(void* allocation);

template <typename T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <typename Other>
  Allocator(const Allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* const allocation = buffer::allocate(count * sizeof(T));
    if (allocation == nullptr) throw std::bad_alloc();
    return static_cast<T*>(allocation);
  }
  void deallocate(T* allocation, std::size_t /*count*/) { release(allocation); }
  bool operator==(const Allocator&) const = default;
};

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;
template <typename T>
using Vector = std::vector<T, Allocator<T>>;
template <typename T>
using Set = std::set<T, std::less<>, Allocator<T>>;
template <typename Key, typename Value>
using Map = std::map<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;
template <typename Key, typename Value>
using HashMap = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<>, Allocator<std::pair<const Key, Value>>>;

// Adds memory that was allocated in some other way to the count, while it lives.
class Charge {
 public:
  Charge() = default;
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { set(0); }

  void set(std::size_t bytes) {
    if (bytes != bytes_) change_to(bytes);
  }

 private:
  void change_to(std::size_t bytes);

  std::size_t bytes_ = 0;
};

// One ByteBuffer at a time may be denied a large growth, and then throws NoRoom and stays as it was.
// The writers of a reply have no other way to fail.
struct NoRoom {};
struct GrowthCheck {
  const ByteBuffer* buffer = nullptr;
  bool (*has_room)(std::size_t bytes) = nullptr;
};
inline constinit thread_local GrowthCheck growth_check;

}  // namespace redoubt::buffer
