// A variant in one machine word. With its virtual table's pointer, a collection then fits the allocator's 16-byte
// class, where std::variant would take 32.
// Each alternative is a single pointer whose two low bits are always kWordTag<Alternative>.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace redoubt::server {

template <typename Alternative>
constexpr std::uintptr_t kWordTag = 0;

// Owns an object of any size through a tagged pointer.
template <typename T, std::uintptr_t kTag>
class Boxed {
 public:
  explicit Boxed(std::unique_ptr<T> object) : tagged_(reinterpret_cast<char*>(object.release()) + kTag) {}
  Boxed(Boxed&& other) noexcept : tagged_(std::exchange(other.tagged_, nullptr)) {}
  ~Boxed() {
    if (tagged_ != nullptr) delete get();
  }
  T* get() const { return reinterpret_cast<T*>(tagged_ - kTag); }

 private:
  char* tagged_;
};

template <typename T, std::uintptr_t kTag>
constexpr std::uintptr_t kWordTag<Boxed<T, kTag>> = kTag;

template <typename First, typename... Others>
class WordVariant {
 public:
  WordVariant() { new (word_) First(); }
  WordVariant(const WordVariant&) = delete;
  WordVariant& operator=(const WordVariant&) = delete;
  ~WordVariant() { destroy(); }

  template <typename Alternative>
  void assign(Alternative value) {
    static_assert(sizeof value == sizeof word_);
    destroy();
    new (word_) Alternative(std::move(value));
  }

  // Null unless this alternative is the one held.
  template <typename Alternative>
  Alternative* get_if() const {
    const bool held = (std::bit_cast<std::uintptr_t>(word_) & 3) == kWordTag<Alternative>;
    return held ? std::launder(reinterpret_cast<Alternative*>(word_)) : nullptr;
  }
  template <typename Box>
  auto* unbox_if() const {
    const Box* const box = get_if<Box>();
    return box == nullptr ? nullptr : box->get();
  }

 private:
  template <typename Alternative>
  bool destroy_if() {
    Alternative* const held = get_if<Alternative>();
    if (held != nullptr) held->~Alternative();
    return held != nullptr;
  }
  void destroy() { static_cast<void>((destroy_if<First>() || ... || destroy_if<Others>())); }

  alignas(void*) mutable std::byte word_[sizeof(void*)];
};

}  // namespace redoubt::server
